"""Decide which files and folders the strings within reach stand for."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from imbalance_sk.execution._fingerprint._disk import Disk, is_word
from imbalance_sk.execution._fingerprint._parts import INSTALLED_PARAMETER, Untraceable
from imbalance_sk.execution._fingerprint._path_uses import LITERAL, PathUses, Use
from imbalance_sk.execution._fingerprint._patterns import is_specific, pattern_of

_ADDRESS = re.compile(r"(https?|ftp|s3|gs|hf|az|hdfs)://\w[^\s/]*/\S+")
_JOINED = Use.JOINED_TO_LITERAL | Use.JOINED_TO_VARIABLE
_OUTPUT = Use.WRITTEN | Use.APPENDED


class Mention(NamedTuple):
    text: str
    holder: str


def named_contents(
    mentions: Iterable[Mention], uses: PathUses | None, disk: Disk
) -> list[tuple[str, str]]:
    """Return each string that names something, with a digest of what is there.

    `uses` is None where no code of the user's is within reach.
    """
    if uses is None:
        return _named_by_installed(mentions, disk)
    literals = [Mention(holder.removeprefix(LITERAL), holder) for holder in uses.literals()]
    return _Search([*mentions, *literals], uses, disk).contents()


def _named_by_installed(mentions: Iterable[Mention], disk: Disk) -> list[tuple[str, str]]:
    contents = set()
    for text, holder in mentions:
        if is_specific(text) and (holder == INSTALLED_PARAMETER or not is_word(text)):
            path = _resolved(disk.working_folder, text)
            if not disk.is_workplace(path):
                contents.add((text, disk.content(path)))
            elif holder == INSTALLED_PARAMETER and not disk.is_shared(path):
                raise _whole_workplace(path)
    return sorted(entry for entry in contents if entry[1])


def _resolved(folder: str, text: str) -> str:
    home = text.startswith(("~/", "~\\"))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(text) if home else text))


def _whole_workplace(folder: str) -> Untraceable:
    return Untraceable(
        f"anything in {folder} may be read, and that folder also holds the script or its "
        "outputs. Name the files that are read, or move them to a folder of their own"
    )


class _Search:
    """Tries every relative name in every folder to which the code may join it."""

    def __init__(self, mentions: list[Mention], uses: PathUses, disk: Disk) -> None:
        self._uses, self._disk = uses, disk
        self._folders = [disk.working_folder]
        self._tried = set(self._folders)
        self._inputs: set[tuple[str, str]] = set()
        self._logs: set[str] = set()
        self._sources = {os.path.abspath(source) for source in uses.sources}
        self._known_uses: dict[frozenset[str], Use] = {}
        self._absolute: list[Mention] = []
        self._patterns: list[Mention] = []
        self._by_first_name: dict[str, list[Mention]] = defaultdict(list)
        if any(text == "{}.{}" for text, _ in mentions):  # any word may be the extension
            mentions += [
                Mention(f".{m.text}", LITERAL + "{}.{}") for m in mentions if m.text.isalnum()
            ]
        for mention in mentions:
            self._sort_in(mention)

    def contents(self) -> list[tuple[str, str]]:
        for mention in self._absolute:
            self._visit(_resolved("", mention.text), mention.text, frozenset({mention.holder}))
        for folder in self._folders:  # grows as it goes
            for name in (os.curdir, os.pardir, *self._disk.listing(folder)):
                for text, holder in self._by_first_name.get(name.casefold(), ()):
                    self._visit(_resolved(folder, text), text, frozenset({holder}))
            for pattern, holder in self._patterns:
                self._visit_matches(folder, pattern, holder)
        without = frozenset(self._logs | self._sources)
        contents = {
            (label, self._disk.content(path, without - {path} | self._sources))
            for label, path in self._inputs
        }
        return sorted(entry for entry in contents if entry[1])

    def _use(self, holders: frozenset[str]) -> Use:
        if holders not in self._known_uses:
            self._known_uses[holders] = self._uses.of(holders)
        return self._known_uses[holders]

    def _sort_in(self, mention: Mention) -> None:
        text, holder = mention
        if "\n" in text or "\0" in text or not is_specific(text):
            return
        if _ADDRESS.fullmatch(text) and Use.READ in self._use(frozenset({holder})):
            raise Untraceable(f"the code may read {text.partition('?')[0]}. Use a local copy")
        if pattern := pattern_of(text):
            self._patterns.append(Mention(pattern, holder))
            if pattern.startswith(("*/", "*\\")):  # the blank may be a whole path
                self._sort_in(Mention(pattern[2:], holder))
        if os.path.isabs(text) or text.startswith(("~/", "~\\")):
            self._absolute.append(mention)
        else:
            first = re.split(r"[/\\]", os.path.normpath(text), maxsplit=1)[0]
            self._by_first_name[first.casefold()].append(mention)

    def _visit_matches(self, folder: str, pattern: str, holder: str) -> None:
        holders = frozenset({holder})
        if self._use(holders) & (Use.READ | Use.UNSEEN | Use.CHECKED | _JOINED):
            for path in self._disk.matches(folder, os.path.expanduser(pattern)):
                if not self._disk.is_workplace(path):
                    self._visit(os.path.normpath(path), os.path.relpath(path, folder), holders)

    def _visit(self, path: str, text: str, holders: frozenset[str]) -> None:
        use, parent = self._use(holders), os.path.dirname(path)
        if parent != path and (above := self._uses.parents_of(holders)):
            self._visit(parent, f"{text}/..", above)
        is_folder = self._disk.is_folder(path)
        if is_folder and use & (_JOINED | Use.UNSEEN):
            self._search_in(path)
        elif not is_folder and use & (Use.READ | Use.UNSEEN):  # its siblings' names may be derived
            self._search_in(parent)
        if is_folder and self._disk.is_workplace(path):
            self._search_in(path)
            is_prefix = text.endswith(("/", "\\")) or is_word(text)
            if Use.READ in use and not is_prefix and not self._disk.is_shared(path):
                raise _whole_workplace(path)
        elif _is_input(use, text, holders):
            self._inputs.add((text, path))
        elif Use.APPENDED in use:
            self._logs.add(path)

    def _search_in(self, folder: str) -> None:
        is_root = os.path.dirname(folder) == folder  # where words such as "bin" name folders
        if not is_root and folder not in self._tried and self._disk.is_folder(folder):
            self._tried.add(folder)
            self._folders.append(folder)


def _is_input(use: Use, text: str, holders: frozenset[str]) -> bool:
    if use & (Use.READ | Use.UNSEEN | Use.JOINED_TO_VARIABLE):
        return True
    if use & (_OUTPUT | Use.JOINED_TO_LITERAL):
        return False
    if Use.CHECKED in use:
        return True
    # What is only printed or compared here may be read under another name, unless it is a literal.
    held = any(not holder.startswith((LITERAL, "parent of ")) for holder in holders)
    return held and not (Use.COMPARED in use and is_word(text))
