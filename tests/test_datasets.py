import functools
import gzip
import hashlib
import io
import tarfile
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from imbalance_sk.datasets import _official, fetch_cifar10, fetch_fashion_mnist, load_image_folder

PIXELS = np.random.default_rng(0).integers(256, size=(6, 32, 32, 3), dtype="uint8")
GREY = PIXELS[:, :28, :28, 0]
LABELS = np.arange(6, dtype="uint8")


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A folder of small files in the official formats, whose checksums count as official."""
    folder = tmp_path / "mirror"
    folder.mkdir()
    arrays = [GREY[:4], LABELS[:4], GREY[4:], LABELS[4:]]
    for name, array in zip(_official._FASHION_FILES, arrays, strict=True):
        header = np.array([0x800 + array.ndim, *array.shape], ">u4").tobytes()
        (folder / name).write_bytes(gzip.compress(header + array.tobytes()))
    with tarfile.open(folder / "cifar-10-binary.tar.gz", "w:gz") as archive:
        for name, label, image in zip(_official._CIFAR_BATCHES, LABELS, PIXELS, strict=True):
            member = tarfile.TarInfo(f"cifar-10-batches-bin/{name}")
            member.size = 3073
            archive.addfile(member, io.BytesIO(bytes([label]) + image.transpose(2, 0, 1).tobytes()))
    monkeypatch.setattr(_official, "_CIFAR_BATCH_SHAPE", (1, 3073))
    for files in (_official._FASHION_FILES, _official._CIFAR_FILES):
        for name in files:
            checksum = hashlib.sha256((folder / name).read_bytes()).hexdigest()
            monkeypatch.setitem(files, name, checksum)
    return folder


@pytest.fixture
def url(mirror, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=mirror)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


BOTH = pytest.mark.parametrize(
    ("fetch", "images", "file"),
    [
        (fetch_fashion_mnist, GREY, "train-images-idx3-ubyte.gz"),
        (fetch_cifar10, PIXELS, "cifar-10-binary.tar.gz"),
    ],
)


def assert_holds(data, images):
    np.testing.assert_array_equal(np.concatenate([data.X_train, data.X_test]), images)
    assert [*data.y_train, *data.y_test] == list(LABELS)


@BOTH
def test_a_bad_download_leaves_nothing_and_a_good_one_is_cached(
    fetch, images, file, url, mirror, tmp_path
):
    cache, good = tmp_path / "cache", (mirror / file).read_bytes()
    (mirror / file).write_bytes(good[:-30])
    with pytest.raises(ValueError, match=file):
        fetch(cache=cache, url=url)
    assert not list(cache.iterdir())
    (mirror / file).write_bytes(good)
    assert_holds(fetch(cache=cache, url=url), images)
    (mirror / file).unlink()
    assert_holds(fetch(cache=cache, url=url), images)


@BOTH
def test_local_files_are_read_and_damage_is_named(fetch, images, file, mirror):
    good = (mirror / file).read_bytes()
    assert_holds(fetch(mirror), images)
    middle = len(good) // 2
    for bad in (good[:middle], good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :]):
        (mirror / file).write_bytes(bad)
        with pytest.raises(ValueError, match=f"{file} is truncated or corrupt"):
            fetch(mirror)
    with pytest.raises(FileNotFoundError, match=file):
        fetch(mirror.parent)


def test_unpacked_files_are_read(mirror, tmp_path):
    with tarfile.open(mirror / "cifar-10-binary.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    for name in _official._FASHION_FILES:
        (tmp_path / name[:-3]).write_bytes(gzip.decompress((mirror / name).read_bytes()))
    assert_holds(fetch_cifar10(tmp_path), PIXELS)
    assert_holds(fetch_fashion_mnist(tmp_path), GREY)


def test_debians_fashion_mnist():
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("Debian's dataset-fashion-mnist is not installed")
    data = fetch_fashion_mnist(folder)
    assert (data.X_train.shape, data.X_test.shape) == ((60_000, 28, 28), (10_000, 28, 28))
    assert np.bincount(data.y_test).tolist() == [1000] * 10


def save(image, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    image.save(path, **options)


def test_every_way_to_store_a_picture_gives_the_same_row(tmp_path):
    values = GREY[0, :8, :12]
    picture, turned = Image.fromarray(values), Image.Exif()
    turned[0x0112] = 6
    sixteen = values.astype("uint16") * 257
    save(picture, tmp_path / "a" / "plain.PNG")
    save(picture.convert("RGB"), tmp_path / "a" / "colour.bmp")
    save(picture.convert("RGBA"), tmp_path / "a" / "deeper" / "alpha.png")
    save(picture.convert("P"), tmp_path / "a" / "palette.gif")
    save(picture.convert("CMYK"), tmp_path / "a" / "print.tif")
    save(Image.fromarray(sixteen), tmp_path / "猫" / "sixteen.png")
    save(Image.fromarray(sixteen.astype(">u2")), tmp_path / "猫" / "sixteen.TIFF")
    save(picture.rotate(90, expand=True), tmp_path / "猫" / "turned.png", exif=turned)
    save(picture, tmp_path / ".ipynb_checkpoints" / "hidden.png")
    for stray in ("a/._plain.PNG", "a/.DS_Store", "a/Thumbs.db", "a/notes.txt", "README"):
        (tmp_path / stray).write_text("stray")
    X, y = load_image_folder(tmp_path, size=(8, 12))
    assert y.tolist() == ["a"] * 5 + ["猫"] * 3
    assert X.dtype == "uint8"
    np.testing.assert_array_equal(X, np.broadcast_to(values[:, :, None], (8, 8, 12, 3)))
    np.testing.assert_array_equal(load_image_folder(tmp_path, (8, 12), mode="grey")[0], X[..., 0])


def test_sizes_transparency_and_depth(tmp_path):
    save(Image.new("LA", (50, 7), (0, 0)), tmp_path / "mixed" / "a" / "clear.png")
    save(Image.new("L", (3, 90), 40), tmp_path / "mixed" / "b" / "tall.jpg")
    X, _ = load_image_folder(tmp_path / "mixed", size=5)
    np.testing.assert_array_equal(X, np.broadcast_to([[[255]], [[40]]], (2, 5, 5)))
    save(Image.new("I;16", (4, 4), 1234), tmp_path / "deep" / "a" / "scan.png")
    assert load_image_folder(tmp_path / "deep", size=2)[0].tolist() == [[[1234] * 2] * 2]


def test_folder_faults_are_named(tmp_path):
    with pytest.raises(ValueError, match="no subfolders"):
        load_image_folder(tmp_path)
    (tmp_path / "a").mkdir()
    with pytest.raises(ValueError, match=r"\['a'\].*no images"):
        load_image_folder(tmp_path)
    save(Image.fromarray(PIXELS[0]), file := tmp_path / "a" / "cut.png")
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"cut\.png cannot be read"):
        load_image_folder(tmp_path)
