"""Join the digest of a value with those of the code and the files that it can reach."""

import hashlib
import os
import types
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

from imbalance_sk.execution._fingerprint._definitions import Definition, definition_parts, name_of
from imbalance_sk.execution._fingerprint._disk import Disk
from imbalance_sk.execution._fingerprint._named_files import Mention, named_contents
from imbalance_sk.execution._fingerprint._parts import UNKNOWN_HOLDER, Binding, Untraceable
from imbalance_sk.execution._fingerprint._path_tracing import trace_paths
from imbalance_sk.execution._fingerprint._path_uses import PathUses
from imbalance_sk.execution._fingerprint._walk import Walk


@dataclass(frozen=True)
class _Description:
    """One definition, as first seen. Holding it keeps its id from being reused."""

    definition: Definition
    digest: str
    reaches: list[Definition]
    mentions: frozenset[Mention]
    uses: PathUses


@dataclass(frozen=True)
class _Code:
    """All that some definitions reach."""

    digest: str
    mentions: frozenset[Mention]
    uses: PathUses


class Fingerprinter:
    """Digests values for one study. Installed code counts by name, the user's by all it reaches.

    Code, its variables and files are remembered from the first time that they are seen.

    Parameters
    ----------
    ignored_paths : iterable of str or Path
        Files and folders that never count, such as the journal.
    as_version_1 : bool
        Count `n_jobs`, as the keys of a version 1 journal do.
    """

    def __init__(
        self, ignored_paths: Iterable[str | os.PathLike[str]] = (), *, as_version_1: bool = False
    ) -> None:
        self._disk = Disk(ignored_paths)
        self._as_version_1 = as_version_1
        self._descriptions: dict[Hashable, _Description] = {}
        self._code: dict[Hashable, _Code] = {}
        self._files: dict[Hashable, list[tuple[str, str]]] = {}

    def __call__(self, value: object) -> str:
        """Digest a value.

        Parameters
        ----------
        value : object
            An estimator, a scorer, parameters, or rows wrapped in `Data`.

        Returns
        -------
        str
            The same in every process, until something that the value can reach changes.

        Raises
        ------
        Untraceable
            If the value of something within reach cannot be established.
        """
        try:
            return self._digest(value)
        except Untraceable:
            raise
        except Exception as error:  # an object's own methods may raise anything
            raise Untraceable(f"reading a {type(value).__name__} raised {error!r}") from error

    def _digest(self, value: object) -> str:
        walk = Walk(self._disk, inside_code=False, keep_n_jobs=self._as_version_1)
        digest = walk.digest(value, UNKNOWN_HOLDER)
        additions: list[object] = []
        code = self._code_reached(walk.definitions) if walk.definitions else None
        if code is not None:
            additions += (code.digest, walk.details.hexdigest())
        if code is not None or walk.mentions:
            additions += self._files_named(frozenset(walk.mentions), code)
        if walk.row_paths:
            additions.append(self._disk.content_of_all(walk.row_paths))
        return _hashed(digest, additions) if additions else digest

    def _files_named(
        self, mentions: frozenset[Mention], code: _Code | None
    ) -> list[tuple[str, str]]:
        key = mentions, id(code)
        if key not in self._files:
            if code is None:
                self._files[key] = named_contents(mentions, None, self._disk)
            else:
                self._files[key] = named_contents(mentions | code.mentions, code.uses, self._disk)
        return self._files[key]

    def _code_reached(self, roots: list[Definition]) -> _Code:
        """Number the definitions as they are met, so that each is visited once despite cycles."""
        key = tuple(map(_identity, roots))
        if key in self._code:
            return self._code[key]
        numbers: dict[Hashable, int] = {}
        met: list[_Description] = []

        def number(definition: Definition, reader: Definition | None) -> int:
            identity = _identity(definition)
            if identity not in numbers:
                numbers[identity] = len(met)
                met.append(self._described(definition, reader))
            return numbers[identity]

        graph: list[object] = [[number(root, None) for root in roots]]
        for found in met:  # grows as it goes
            graph.append((found.digest, [number(d, found.definition) for d in found.reaches]))
        mentions = frozenset().union(*(found.mentions for found in met))
        uses = PathUses.union(found.uses for found in met)
        self._code[key] = _Code(_hashed(graph), mentions, uses)
        return self._code[key]

    def _described(self, definition: Definition, reader: Definition | None) -> _Description:
        identity = _identity(definition)
        if identity in self._descriptions:
            return self._descriptions[identity]
        walk = Walk(self._disk, inside_code=True, keep_n_jobs=self._as_version_1)
        try:
            digest = walk.join(definition_parts(definition))
        except Exception as error:
            where = name_of(definition)
            if isinstance(definition, Binding) and reader is not None:
                where += f", which {name_of(reader)} reads,"
            why = error if isinstance(error, Untraceable) else f"reading it raised {error!r}"
            raise Untraceable(f"{where} cannot be traced: {why}") from error
        self._descriptions[identity] = _Description(
            definition,
            _hashed(digest, walk.details.hexdigest(), self._disk.content_of_all(walk.row_paths)),
            walk.definitions,
            frozenset(walk.mentions),
            trace_paths(definition) if isinstance(definition, types.FunctionType) else PathUses(),
        )
        return self._descriptions[identity]


def _identity(definition: Definition) -> Hashable:
    if not isinstance(definition, Binding):
        return id(definition)
    # A module's attributes are also the globals of its functions.
    owner = definition.owner
    return id(vars(owner) if isinstance(owner, types.ModuleType) else owner), definition.name


def _hashed(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()
