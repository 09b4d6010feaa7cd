"""Fashion-MNIST and CIFAR-10, from their official files."""

import gzip
import io
import math
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pooch

FASHION_MNIST_CLASSES = (
    *("T-shirt/top", "Trouser", "Pullover", "Dress", "Coat"),
    *("Sandal", "Shirt", "Sneaker", "Bag", "Ankle boot"),
)
CIFAR10_CLASSES = (
    *("airplane", "automobile", "bird", "cat", "deer"),
    *("dog", "frog", "horse", "ship", "truck"),
)

_FASHION_URL = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/"
_FASHION_FILES = {
    "train-images-idx3-ubyte.gz": "md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d",
    "train-labels-idx1-ubyte.gz": "md5:25c81989df183df01b3e8a0aad5dffbe",
    "t10k-images-idx3-ubyte.gz": "md5:bef4ecab320f06d8554ea6380940ec79",
    "t10k-labels-idx1-ubyte.gz": "md5:bb300cfdad3c16e7a12a480ee83cd310",
}
_CIFAR_URL = "https://www.cs.toronto.edu/~kriz/"
_CIFAR_FILES = {"cifar-10-binary.tar.gz": "md5:c32a1d4ab5d03f1284b67883e8d87530"}
_CIFAR_BATCHES = (*(f"data_batch_{i}.bin" for i in range(1, 6)), "test_batch.bin")
_CIFAR_BATCH_SHAPE = (10_000, 1 + 3 * 32 * 32)  # each row is a label and three planes
# An IDX file begins with this code for its type, plus its number of axes.
_IDX_UNSIGNED_BYTES = 0x800
_RETRIES = 3

Folder = str | PathLike[str]


class TrainTest(NamedTuple):
    """A data set's official split: uint8 images and integer labels."""

    X_train: np.ndarray
    y_train: np.ndarray
    X_test: np.ndarray
    y_test: np.ndarray


def fetch_fashion_mnist(
    path: Folder | None = None, *, cache: Folder | None = None, url: str = _FASHION_URL
) -> TrainTest:
    """Load Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017) as (n, 28, 28) images.

    Parameters
    ----------
    path : path, default=None
        A folder that holds the four IDX files, gzipped or not. Nothing is then downloaded.
    cache : path, default=None
        Where downloads are kept. By default, the user's cache folder.
    url : str
        The folder to download from, for a mirror. Checksums are always verified.

    Returns
    -------
    TrainTest
    """
    folder = _download(_FASHION_FILES, url, cache) if path is None else Path(path).expanduser()
    arrays: list[np.ndarray] = []
    files = [_find(folder, name, name.removesuffix(".gz")) for name in _FASHION_FILES]
    for image_file, label_file in (files[:2], files[2:]):
        images, labels = _read_idx(image_file, 3), _read_idx(label_file, 1)
        if len(images) != len(labels):
            raise ValueError(
                f"{image_file} has {len(images)} images but {label_file} has {len(labels)} labels."
            )
        arrays += [images, labels.astype(np.int64)]
    return TrainTest(*arrays)


def fetch_cifar10(
    path: Folder | None = None, *, cache: Folder | None = None, url: str = _CIFAR_URL
) -> TrainTest:
    """Load CIFAR-10 (Krizhevsky, 2009) as (n, 32, 32, 3) images.

    It reads the binary version. The Python version is a pickle, which can run code.

    Parameters
    ----------
    path : path, default=None
        A folder that holds `cifar-10-binary.tar.gz` or its unpacked files. Nothing is then
        downloaded.
    cache : path, default=None
        Where downloads are kept. By default, the user's cache folder.
    url : str
        The folder to download from, for a mirror. The checksum is always verified.

    Returns
    -------
    TrainTest
    """
    folder = _download(_CIFAR_FILES, url, cache) if path is None else Path(path).expanduser()
    first = _CIFAR_BATCHES[0]
    found = _find(folder, *_CIFAR_FILES, first, f"cifar-10-batches-bin/{first}")
    if found.name == first:
        source = found.parent
        contents = {name: _find(found.parent, name).read_bytes() for name in _CIFAR_BATCHES}
    else:
        source = found
        # Unpacked whole, since tarfile alone stops short of the checksum at the end.
        with (
            _naming(found),
            tarfile.open(fileobj=io.BytesIO(gzip.decompress(found.read_bytes()))) as archive,
        ):
            members = ((Path(m.name).name, archive.extractfile(m)) for m in archive)
            contents = {name: file.read() for name, file in members if file}
    batches = []
    for name in _CIFAR_BATCHES:
        with _naming(f"{name} in {source}"):
            batches.append(np.frombuffer(contents[name], np.uint8).reshape(_CIFAR_BATCH_SHAPE))
    arrays: list[np.ndarray] = []
    for records in (np.concatenate(batches[:-1]), batches[-1]):
        images = records[:, 1:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        arrays += [images.copy(), records[:, 0].astype(np.int64)]
    return TrainTest(*arrays)


def _download(files: dict[str, str], url: str, cache: Folder | None) -> Path:
    folder = Path(cache or pooch.os_cache("imbalance_sk")).expanduser()
    source = pooch.create(folder, url, registry=files, retry_if_failed=_RETRIES)
    for name in files:
        source.fetch(name, progressbar=True)
    return folder


def _find(folder: Path, *names: str) -> Path:
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise FileNotFoundError(
        f"The folder {folder} holds no {' or '.join(names)}. Pass the folder of the official "
        "files as path, or leave path out to download them."
    )


@contextmanager
def _naming(file: Path | str) -> Iterator[None]:
    try:
        yield
    except (
        EOFError,
        KeyError,
        ValueError,
        gzip.BadGzipFile,
        tarfile.TarError,
        zlib.error,
    ) as error:
        raise ValueError(f"{file} is truncated or corrupt ({error}). Download it again.") from error


def _read_idx(file: Path, n_axes: int) -> np.ndarray:
    with _naming(file):
        content = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        magic, *shape = np.frombuffer(content, ">u4", 1 + n_axes).tolist()
        values = np.frombuffer(content, np.uint8, offset=4 + 4 * n_axes)
        if magic != _IDX_UNSIGNED_BYTES + n_axes or len(values) != math.prod(shape):
            raise ValueError("its header does not describe its content")
        return values.reshape(shape).copy()
