"""Which files a folder with one subfolder a class holds, in the same order on any system."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

# What file managers leave beside pictures. Nobody would miss these, so they go unmentioned.
_LITTER = re.compile(r"\._.*|\.ds_store|(eh)?thumbs\.db|desktop\.ini", re.IGNORECASE)
# Hidden entries, and the thumbnails and bins of archives, cameras, file servers and Windows.
_HIDDEN = re.compile(
    r"\..*|__macosx|.*\.thm|@eadir|@__thumb|[@#]recycle|\$recycle\.bin|system volume information",
    re.IGNORECASE,
)
_SPLITS = {
    **dict.fromkeys(("train", "training", "trainset"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev", "eval"), "validation"),
    **dict.fromkeys(("test", "testing", "testset", "holdout"), "test"),
}


def name_of(entry: Path) -> str:
    """Return a name with its accents composed, which macOS may store apart."""
    return unicodedata.normalize("NFC", entry.name)


def is_hidden(entry: Path) -> bool:
    return _HIDDEN.fullmatch(entry.name) is not None


def entries(folder: Path) -> list[Path]:
    # By name, since paths compare without case on Windows alone.
    found = (entry for entry in folder.iterdir() if not _LITTER.fullmatch(entry.name))
    return sorted(found, key=lambda entry: (name_of(entry), entry.name))


def leaves(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Yield the files below `folder`, and the hidden folders, which are not entered."""
    real = folder.resolve()
    if real in above:
        raise ValueError(f"{folder} links to {real}, which holds it. Remove the link.")
    for entry in entries(folder):
        if _is_subfolder(entry):
            yield from leaves(entry, (*above, real))
        else:
            yield entry


def class_folders(root: Path) -> list[Path]:
    """Return the subfolders of `root`, unless they plainly are not the classes."""
    folders = _subfolders(root)
    if not folders:
        raise ValueError(f"path={str(root)!r} has no subfolders. Put each class's images in one.")
    splits = _split_folders(folders)
    if splits:
        for_training = [folder for folder in splits if _split_of(folder) == "train"]
        training = _unwrapped((for_training or splits)[0])
        fix = f"Pass one at a time, such as path={str(training)!r}"
        if not _subfolders(training):
            fix += ", once its images are in one subfolder a class"
        raise ValueError(
            f"path={str(root)!r} holds the splits {[f.name for f in splits]}, whose names would "
            f"become the labels. {fix}. If they are classes, rename them."
        )
    inner = _unwrapped(root)
    if inner != root and len(_subfolders(inner)) > 1:
        class_folders(inner)  # it may hold splits in its turn
        raise ValueError(
            f"path={str(root)!r} holds only the folder {folders[0].name!r}, whose name would "
            f"become every label. Pass path={str(inner)!r}."
        )
    return folders


def _is_subfolder(entry: Path) -> bool:
    return entry.is_dir() and not is_hidden(entry)


def _subfolders(folder: Path) -> list[Path]:
    return list(filter(_is_subfolder, entries(folder)))


def _unwrapped(folder: Path) -> Path:
    """Step through the folders that unpacking an archive puts around the classes."""
    inner = _subfolders(folder)
    if len(inner) == 1 and not inner[0].is_symlink() and _subfolders(inner[0]):
        return _unwrapped(inner[0])
    return folder


def _split_of(folder: Path) -> str | None:
    """Return the split that a word of the name stands for, as in "TrainSet" or "seg_test"."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", folder.name)
    return next((_SPLITS[word] for word in map(str.lower, words) if word in _SPLITS), None)


def _split_folders(folders: list[Path]) -> list[Path]:
    """Return the folders that are splits. Classes such as "train" or "valid" alone are none."""
    named = [folder for folder in folders if _split_of(folder)]
    if len(set(map(_split_of, named))) < 2:
        return []
    # "bullet train" and "test tube" may well be two classes among many.
    are_few = len(named) < len(folders) / 2
    if are_few and not any(map(_subfolders, named)):
        return []
    return named
