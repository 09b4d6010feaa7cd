"""A folder of images, with one subfolder a class."""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from os import PathLike
from pathlib import Path

import numpy as np

from imbalance_sk._arguments import check_integer, check_option
from imbalance_sk.datasets._listing import class_folders, entries, is_hidden, leaves, name_of
from imbalance_sk.datasets._pictures import Picture, PictureReader

_MOST_NAMES = 5


def load_image_folder(
    path: str | PathLike[str],
    size: int | tuple[int, int] = 32,
    *,
    mode: str = "auto",
    return_paths: bool = False,
) -> tuple[np.ndarray, ...]:
    """Load every image below `path`, labelled with the name of its top-level subfolder.

    Images are turned upright by their EXIF tag, laid on white where transparent, and stretched
    to `size`. A file's content says whether it is an image. A warning names what is left out.

    Parameters
    ----------
    path : path
        The folder that holds the class folders: of `data/train/cat`, that is `data/train`.
    size : int or (height, width), default=32
    mode : {"auto", "grey", "rgb"}, default="auto"
        "auto" is grey only if every file is. Name a mode to make two folders match.
    return_paths : bool, default=False
        Also return each row's file, by which a table of patients or sources can be joined.

    Returns
    -------
    X : ndarray of shape (n, height, width) or (n, height, width, 3)
        uint8, or uint16 if the files have more than 8 bits. Rows are in path order.
    y : ndarray of str, shape (n,)
    paths : ndarray of str, shape (n,)
        Only with `return_paths`. Each begins with `path`, so that it can be opened.

    Raises
    ------
    ValueError
        If the subfolders are splits, if the files differ in bit depth, or if Pillow cannot read
        one faithfully.
    """
    check_option("mode", mode, ("auto", "grey", "rgb"))
    check_option("return_paths", return_paths, (True, False))
    sides = [check_integer("size", n) for n in np.ravel(size).tolist()]
    if len(sides) not in (1, 2):
        raise ValueError(f"size must be one integer or (height, width), got {size!r}.")
    root = Path(path).expanduser()
    folders = class_folders(root)
    labels = {file: name_of(folder) for folder in folders for file in leaves(folder)}
    files = [file for file in labels if not is_hidden(file)]
    height, width = sides[0], sides[-1]
    with ThreadPoolExecutor() as pool:
        found = pool.map(PictureReader((width, height), grey=mode == "grey"), files)
        pictures = {file: picture for file, picture in zip(files, found, strict=True) if picture}

    beside = [entry for entry in entries(root) if entry not in folders]
    left_out = {
        "not images to Pillow": [file for file in files if file not in pictures],
        "outside the class folders": [entry for entry in beside if not is_hidden(entry)],
        "hidden or system entries": list(filter(is_hidden, [*beside, *labels])),
        "all frames but the first": [f for f in pictures if pictures[f].has_more_frames],
    }
    note = f"Left out of {root}: {_listed(left_out, root)}." if any(left_out.values()) else ""
    y = [labels[file] for file in pictures]
    empty = sorted(set(map(name_of, folders)) - set(y))
    if empty:
        raise ValueError(
            f"The class folders {empty} in {root} hold no images. Fill or move them. {note}".strip()
        )
    _check_one_depth(pictures, root)
    if note:
        warnings.warn(note, stacklevel=2)
    X = _stacked([picture.pixels for picture in pictures.values()], mode)
    if return_paths:
        return X, np.array(y), np.array([str(file) for file in pictures])
    return X, np.array(y)


def _check_one_depth(pictures: Mapping[Path, Picture], root: Path) -> None:
    by_depth = defaultdict(list)
    for file, picture in pictures.items():
        by_depth[f"{picture.bits} bits"].append(file)
    if len(by_depth) > 1:
        # A 16-bit file does not say how many of its bits are in use.
        raise ValueError(
            f"The images in {root} mix bit depths, whose values have no common scale: "
            f"{_listed(by_depth, root)}. Convert them to one depth."
        )


def _listed(groups: Mapping[str, Sequence[Path]], root: Path) -> str:
    parts = []
    for title, files in groups.items():
        names = [file.relative_to(root).as_posix() for file in files[:_MOST_NAMES]]
        if len(files) > _MOST_NAMES:
            names.append(f"and {len(files) - _MOST_NAMES:,} more")
        if names:
            parts.append(f"{title} ({', '.join(names)})")
    return "; ".join(parts)


def _stacked(images: Sequence[np.ndarray], mode: str) -> np.ndarray:
    if mode != "rgb" and all(image.ndim == 2 for image in images):
        return np.stack(images)
    shape = (*images[0].shape[:2], 3)
    return np.stack([np.broadcast_to(np.atleast_3d(image), shape) for image in images])
