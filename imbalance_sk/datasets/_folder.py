"""A folder of images, with one subfolder a class."""

from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from imbalance_sk._arguments import check_integer, check_option

# Pictures that Pillow may lack a reader for. Passing over them would lose rows unnoticed.
_OTHER_IMAGE_SUFFIXES = {".avif", ".dcm", ".heic", ".heif", ".jxl", ".cr2", ".dng", ".nef"}
_SIXTEEN_TO_EIGHT_BITS = 257


def load_image_folder(
    path: str | PathLike[str], size: int | tuple[int, int] = 32, *, mode: str = "auto"
) -> tuple[np.ndarray, np.ndarray]:
    """Load every image below `path`, labelled with the name of its top-level subfolder.

    Images are turned upright by their EXIF tag, laid on white where transparent, and stretched
    to `size`. Hidden files and files that are not images are passed over.

    Parameters
    ----------
    path : path
    size : int or (height, width), default=32
    mode : {"auto", "grey", "rgb"}, default="auto"
        "auto" is grey only if every file is. Name a mode to make two folders match.

    Returns
    -------
    X : ndarray of shape (n, height, width) or (n, height, width, 3)
        uint8, or uint16 if every file has 16 bits. Rows are in path order.
    y : ndarray of str, shape (n,)
    """
    check_option("mode", mode, ("auto", "grey", "rgb"))
    sides = [check_integer("size", n) for n in np.ravel(size).tolist()]
    if len(sides) not in (1, 2):
        raise ValueError(f"size must be one integer or (height, width), got {size!r}.")
    root = Path(path).expanduser()
    files = _image_files(root)
    with ThreadPoolExecutor() as pool:
        images = list(pool.map(lambda file: _read(file, (sides[-1], sides[0]), mode), files))

    dtype = np.uint16 if all(image.dtype == np.uint16 for image in images) else np.uint8
    colour = mode == "rgb" or any(image.ndim == 3 for image in images)
    X = np.empty((len(files), sides[0], sides[-1], 3 if colour else 1), dtype)
    for row, image in zip(X, images, strict=True):
        scaled = image if image.dtype == dtype else np.round(image / _SIXTEEN_TO_EIGHT_BITS)
        row[:] = np.atleast_3d(scaled)
    return X if colour else X[..., 0], np.array([f.relative_to(root).parts[0] for f in files])


def _visible(folder: Path) -> list[Path]:
    return sorted(p for p in folder.iterdir() if not p.name.startswith((".", "__MACOSX")))


def _image_files(root: Path) -> list[Path]:
    formats = Image.registered_extensions()
    suffixes = {suffix for suffix, name in formats.items() if name in Image.OPEN}
    suffixes = (suffixes - {".h5", ".hdf", ".mpg", ".mpeg"}) | _OTHER_IMAGE_SUFFIXES

    def below(entry: Path) -> list[Path]:
        if entry.is_dir():
            return [file for child in _visible(entry) for file in below(child)]
        return [entry] if entry.suffix.lower() in suffixes else []

    by_class = {entry: below(entry) for entry in _visible(root) if entry.is_dir()}
    if not by_class:
        raise ValueError(f"path={str(root)!r} has no subfolders. Put each class's images in one.")
    if empty := [folder.name for folder, files in by_class.items() if not files]:
        raise ValueError(f"The class folders {empty} in {root} hold no images. Fill or move them.")
    return [file for files in by_class.values() for file in files]


def _read(file: Path, size: tuple[int, int], mode: str) -> np.ndarray:
    try:
        with Image.open(file) as opened:
            image = ImageOps.exif_transpose(opened)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise ValueError(f"{file} cannot be read ({error}). Convert or remove it.") from error

    if image.mode.startswith(("I", "F")):
        values = np.asarray(image)
        if values.dtype.kind == "f" or values.min() < 0 or values.max() >= 2**16:
            raise ValueError(f"{file} holds 32-bit values of unknown scale. Save it with 16 bits.")
        # Pillow's own conversion would clip everything above 255 to white.
        resized = Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.BILINEAR)
        return np.asarray(resized).round().astype(np.uint16)

    grey = mode == "grey" or image.mode in ("1", "L", "LA")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("L" if grey else "RGB").resize(size, Image.Resampling.BILINEAR))
