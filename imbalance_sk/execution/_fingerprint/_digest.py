"""Join the digest of a value with those of the code and the files that it reaches."""

import hashlib
import os
from collections.abc import Hashable
from typing import NamedTuple

from imbalance_sk.execution._fingerprint._code import Definition, Variable, definition_parts
from imbalance_sk.execution._fingerprint._files import Files, path_of
from imbalance_sk.execution._fingerprint._walk import Walk


class Fingerprint(NamedTuple):
    digest: str
    unseen: frozenset[str] = frozenset()
    """Names for the parts that may behave otherwise under the same digest, such as own code."""
    paths: frozenset[str] = frozenset()
    """The files and folders that the value's strings may name."""


class _Described(NamedTuple):
    definition: Definition
    digest: str
    reaches: list[Definition]


class Fingerprinter:
    """Digests values for one study. Installed code counts by name, and the user's by value.

    Code, its variables and files are remembered from the first time that they are seen.
    """

    def __init__(self, files: Files) -> None:
        self.files = files
        self._described: dict[Hashable, _Described] = {}
        self._code_digests: dict[Hashable, str] = {}

    @property
    def definitions(self) -> list[Definition]:
        """All of the user's code and variables that have been reached so far."""
        return [definition for definition, _, _ in self._described.values()]

    def __call__(self, value: object) -> Fingerprint:
        walk = Walk()
        digest = walk.digest(value)
        additions: list[object] = []
        unseen = set(walk.unseen)
        for definition in walk.definitions:
            if (identity := _identity(definition)) not in self._code_digests:
                self._code_digests[identity] = self.digest_code(definition, with_variables=True)
            additions.append(self._code_digests[identity])
            unseen.add(f"{getattr(definition, '__name__', '')}#{self._code_digests[identity][:8]}")
        if walk.definitions:
            additions.append(walk.details)
        paths = set()
        for name in sorted(set(walk.names)):
            path = path_of(name, os.getcwd())
            if self.files.is_workplace(path):
                if name.strip("/\\"):  # a separator is more likely an option than the root folder
                    unseen.add(name)
                continue
            paths.add(path)
            if content := self.files.content(path):
                additions.append((name, content))
        unseen |= paths & self.files.outputs.keys()
        if (content_of_rows := self.files.content_of_columns(walk.tables)) is not None:
            additions.append(content_of_rows)
        if additions:
            digest = hashed(digest, additions)
        return Fingerprint(digest, frozenset(unseen), frozenset(paths))

    def digest_code(self, root: Definition, *, with_variables: bool) -> str:
        """Number the definitions as they are met, so that each is visited once despite cycles."""
        numbers, met, graph = {_identity(root): 0}, [root], []
        for definition in met:  # grows as it goes
            _, digest, reaches = self._describe(definition)
            reaches = [d for d in reaches if with_variables or not isinstance(d, Variable)]
            for reached in reaches:
                if numbers.setdefault(_identity(reached), len(met)) == len(met):
                    met.append(reached)
            graph.append((digest, [numbers[_identity(reached)] for reached in reaches]))
        return hashed(graph)

    def _describe(self, definition: Definition) -> _Described:
        identity = _identity(definition)
        if identity not in self._described:
            walk = Walk()
            try:
                digest = hashed(walk.join(definition_parts(definition)), walk.details)
            except Exception:  # an object's own methods may raise anything; the spot check remains
                digest, walk = "unreadable", Walk()
            self._described[identity] = _Described(definition, digest, walk.definitions)
        return self._described[identity]


def _identity(definition: Definition) -> Hashable:
    if isinstance(definition, Variable):
        return id(definition.owner), definition.name
    return id(definition)


def hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
