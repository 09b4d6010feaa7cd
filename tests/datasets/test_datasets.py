import functools
import gzip
import hashlib
import io
import struct
import tarfile
import threading
import unicodedata
import zlib
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path, PureWindowsPath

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
def faults():
    """What goes wrong with the server's next answers."""
    return []


@pytest.fixture
def url(mirror, faults, monkeypatch):
    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not faults:
                super().do_GET()
            elif faults.pop() == "busy":
                self.send_error(503)
            else:
                with self.send_head() as file:
                    self.wfile.write(file.read(40))

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    handler = functools.partial(Handler, directory=mirror)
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
def test_downloads_are_retried_and_show_progress(
    fetch, images, file, url, faults, tmp_path, capsys
):
    faults += ["busy"] * 4
    with pytest.raises(OSError, match=f"503.*{file}"):
        fetch(cache=tmp_path / "cache", url=url)
    assert not faults
    faults += ["busy", "cut short", "busy"]
    assert_holds(fetch(cache=tmp_path / "cache", url=url), images)
    assert "100%" in capsys.readouterr().err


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
    save(picture, tmp_path / "a" / "plain.PNG")
    save(picture.convert("RGB"), tmp_path / "a" / "colour.bmp")
    save(picture.convert("RGBA"), tmp_path / "a" / "deeper" / "alpha.png")
    save(picture.convert("P"), tmp_path / "a" / "palette.gif")
    save(picture.convert("CMYK"), tmp_path / "a" / "print.tif")
    save(picture, tmp_path / "猫" / "IMG0002", format="PNG")
    save(picture, tmp_path / "猫" / "x.jpg_large", format="WEBP", lossless=True)
    save(picture.rotate(90, expand=True), tmp_path / "猫" / "turned.png", exif=turned)
    for stray in ("a/._plain.PNG", "a/.DS_Store", "a/Thumbs.db", "desktop.ini"):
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
    file.write_bytes(b"")
    with pytest.raises(ValueError, match=r"cut\.png cannot be read: it is damaged"):
        load_image_folder(tmp_path)
    file.rename(tmp_path / "a" / "scan")
    with pytest.raises(ValueError, match=r"no images.*not images to Pillow \(a/scan\)"):
        load_image_folder(tmp_path)
    (tmp_path / "a" / "again").symlink_to(tmp_path / "a")
    with pytest.raises(ValueError, match="again links to"):
        load_image_folder(tmp_path)


def fill(root, *names):
    """Write one image a name, whose pixels hold its position."""
    for position, name in enumerate(names):
        save(Image.new("L", (2, 2), position), root / name, format="PNG")


@pytest.mark.parametrize(
    ("folders", "right"),
    [
        (["train/NORMAL", "train/ILL", "test/NORMAL", "test/ILL"], "train"),
        (["Training/a", "Training/b", "Testing"], "Training"),
        (["seg_train/seg_train/a", "seg_train/seg_train/b", "seg_test/x"], "seg_train/seg_train"),
        (["train2017/a", "train2017/b", "ValSet/a", "masks", "notes", "plots"], "train2017"),
        (["archive/pets/a", "archive/pets/b"], "archive/pets"),
        (["xray/train/a", "xray/train/b", "xray/val/a"], "xray/train"),
    ],
)
def test_splits_and_wrappers_are_refused_with_the_folder_to_pass(folders, right, tmp_path):
    fill(tmp_path, *(f"{folder}/1.png" for folder in folders))
    with pytest.raises(ValueError, match="would become") as caught:
        load_image_folder(tmp_path)
    assert f"path={str(tmp_path / right)!r}." in str(caught.value)
    assert len(set(load_image_folder(tmp_path / right)[1])) == 2


def test_splits_without_class_folders_are_refused(tmp_path):
    fill(tmp_path, "train/cat.1.jpg", "test/1.jpg")
    with pytest.raises(ValueError, match=r"splits.*once its images are in one subfolder a class"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize(
    "folders",
    [
        ["bus", "train/steam", "train/diesel"],
        ["invalid", "valid"],
        ["test_negative", "test_positive"],
        ["ant", "bee", "bullet train", "cat", "test tube"],
        ["benign/40X", "benign/100X", "malignant/40X", "malignant/100X"],
        ["cats/images"],
    ],
)
def test_classes_that_look_like_splits_load(folders, tmp_path):
    fill(tmp_path, *(f"{folder}/1.png" for folder in folders))
    assert load_image_folder(tmp_path)[1].tolist() == [name.split("/")[0] for name in folders]


def test_what_is_left_out_is_named(tmp_path):
    hidden = [".ipynb_checkpoints/1.png", "@eaDir/a/1.jpg", "a/@eaDir/1.png/THUMB_M.jpg"]
    fill(tmp_path, "a/1.png", "loose.png", *hidden)
    frames = [Image.new("L", (2, 2), value) for value in (7, 9)]
    save(frames[0], tmp_path / "b" / "stack.tif", save_all=True, append_images=frames[1:])
    save(frames[0], tmp_path / "b" / "with_preview.mpo", save_all=True, append_images=frames[1:])
    # The first three begin as files of Pillow's formats do.
    for i, text in enumerate([b"P1 was ill", b"BMI,age\n" * 9, b"\x89HDF\r\n\x1a\n", *[b""] * 4]):
        (tmp_path / "a" / f"{i}.txt").write_bytes(text)
    with pytest.warns(UserWarning, match="Left out") as caught:
        X, y = load_image_folder(tmp_path, 1)
    assert (X.ravel().tolist(), y.tolist()) == ([0, 7, 7], ["a", "b", "b"])
    assert [str(warning.message) for warning in caught] == [
        f"Left out of {tmp_path}: "
        "not images to Pillow (a/0.txt, a/1.txt, a/2.txt, a/3.txt, a/4.txt, and 2 more); "
        "outside the class folders (loose.png); "
        "hidden or system entries (.ipynb_checkpoints, @eaDir, a/@eaDir); "
        "all frames but the first (b/stack.tif)."
    ]


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_order_and_labels_are_the_same_on_every_system(form, tmp_path, monkeypatch):
    names = ["Z/B.png", "Z/a/z.png", "Z/a.png", "Z/f.png", "Z/é.png", "f/1.png", "é/1.png"]
    fill(tmp_path, *(unicodedata.normalize(form, name) for name in names))
    monkeypatch.setattr(Path, "__lt__", lambda a, b: PureWindowsPath(a) < PureWindowsPath(b))
    X, y = load_image_folder(tmp_path, 1)
    assert X.ravel().tolist() == list(range(7))
    assert y.tolist() == [name[0] for name in names]


STORED = {
    1: lambda upright: upright,
    2: np.fliplr,
    3: lambda upright: np.rot90(upright, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda upright: np.rot90(upright, 2).T,
    8: lambda upright: np.rot90(upright, -1),
}


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2"])
@pytest.mark.parametrize(
    ("name", "options"), [("a.tif", {}), ("a.tif", {"compression": "tiff_lzw"}), ("a.png", {})]
)
def test_every_orientation_is_turned_upright(name, options, dtype, tmp_path):
    upright = np.random.default_rng(0).integers(np.iinfo(dtype).max, size=(8, 12))
    for orientation, store in STORED.items():
        exif = Image.Exif()
        exif[0x0112] = orientation
        picture = Image.fromarray(store(upright).astype(dtype))
        save(picture, tmp_path / str(orientation) / name, exif=exif, **options)
    X, _ = load_image_folder(tmp_path, (8, 12))
    np.testing.assert_array_equal(X, np.broadcast_to(upright, (8, 8, 12)))


def test_sixteen_bits_are_laid_on_white_and_take_a_mode(tmp_path):
    picture = Image.fromarray(np.array([[300, 4095]], "uint16"))
    save(picture, tmp_path / "a" / "clear.png", transparency=300)
    save(picture, tmp_path / "a" / "plain.pgm")
    X, _ = load_image_folder(tmp_path, (1, 2), mode="rgb")
    assert X.dtype == "uint16"
    assert X.tolist() == [[[[65535] * 3, [4095] * 3]], [[[300] * 3, [4095] * 3]]]


def deep_png(colour_type, n_channels):
    """One pixel with 16 bits a channel, which Pillow cannot write."""
    header = struct.pack(">IIBBBBB", 1, 1, 16, colour_type, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(b"\0" + b"\x0f\xff" * n_channels), b"IEND"]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def tiff(bits, *, photometric=1, n_channels=1, sample_format=1):
    """One pixel whose bits are all set."""
    tags = {256: 1, 257: 1, 258: bits, 262: photometric, 273: 8, 277: n_channels, 279: 8}
    tags[339] = sample_format
    fields = b"".join(struct.pack("<HHII", tag, 3, 1, value) for tag, value in tags.items())
    return b"II*\0\x10\0\0\0" + b"\xff" * 8 + struct.pack("<H", len(tags)) + fields + bytes(4)


def written(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


UNFAITHFUL = {
    "colour.png": (deep_png(2, 3), "16-bit colour"),
    "grey_alpha.png": (deep_png(4, 2), "16-bit colour or alpha"),
    "colour.tif": (tiff(16, photometric=2, n_channels=3), "16-bit colour"),
    "colour.ppm": (b"P6 1 1 4095 " + b"\x0f\xff" * 3, "16-bit colour"),
    "grey.sgi": (written(Image.new("L", (1, 1)), "SGI", bpc=2), "more than 8 bits"),
    "negative.tif": (tiff(16, sample_format=2), "from -1 to -1"),
    "signed.tif": (tiff(8, sample_format=2), "signed bytes"),
    "inverted.tif": (tiff(16, photometric=0), "white as 0"),
    "large.tif": (written(Image.new("I", (1, 1), 70_000), "TIFF"), "to 70000"),
    "floats.tif": (tiff(32, sample_format=3), "floating-point"),
    "photo.NEF": (tiff(8), "raw file"),
    "photo.heic": (b"\0\0\0\x18ftypheic", "no reader"),
}


@pytest.mark.parametrize("name", UNFAITHFUL)
def test_what_pillow_would_get_wrong_is_refused_with_its_cause(name, tmp_path):
    content, cause = UNFAITHFUL[name]
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} cannot be read: .*{cause}"):
        load_image_folder(tmp_path)


@pytest.mark.parametrize("bits", [8, 12])
def test_a_mix_of_depths_is_refused(bits, tmp_path):
    (tmp_path / "a").mkdir()
    (tmp_path / "a" / "other.tif").write_bytes(tiff(bits))
    assert load_image_folder(tmp_path, 1)[0].item() == 2**bits - 1
    save(Image.new("I;16", (1, 1), 4095), tmp_path / "b" / "scan.png")
    with pytest.raises(ValueError, match=rf"{bits} bits \(a/other.tif\); 16 bits \(b/scan.png\)"):
        load_image_folder(tmp_path)


def test_paths_name_the_file_of_each_row(tmp_path):
    shades = {"b/10.png": 10, "a/deep/9.png": 20, "b/9.png": 30, "a/Z.png": 40}
    for name, shade in shades.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), shade).save(tmp_path / name)
    (tmp_path / "a" / "notes.txt").write_text("not an image")
    with pytest.warns(UserWarning, match="notes.txt"):
        X, y, paths = load_image_folder(tmp_path, size=2, return_paths=True)
    names = [Path(path).relative_to(tmp_path).as_posix() for path in paths]
    assert dict(zip(names, X[:, 0, 0], strict=True)) == shades
    assert y.tolist() == [name[0] for name in names]
