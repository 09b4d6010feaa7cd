"""Digest one value, and note the user's definitions and the possible paths met on the way."""

import hashlib
import os
import types
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import PurePath

import numpy as np

from imbalance_sk.execution._fingerprint._arrays import array_parts, is_array
from imbalance_sk.execution._fingerprint._bytecode import code_parts
from imbalance_sk.execution._fingerprint._definitions import Definition
from imbalance_sk.execution._fingerprint._disk import Disk
from imbalance_sk.execution._fingerprint._estimators import estimator_parts
from imbalance_sk.execution._fingerprint._named_files import Mention
from imbalance_sk.execution._fingerprint._objects import (
    installed_class_parts,
    installed_function_parts,
    installed_state_name,
    is_inert,
    object_parts,
    users_additions,
)
from imbalance_sk.execution._fingerprint._origin import (
    is_users_class,
    is_users_function,
    is_users_module,
)
from imbalance_sk.execution._fingerprint._parts import (
    UNKNOWN_HOLDER,
    Attributes,
    Binding,
    Data,
    Detail,
    Held,
    Output,
)
from imbalance_sk.execution._fingerprint._path_columns import paths_in
from imbalance_sk.execution._fingerprint._references import refuse_lookup

_SCALARS = {type(None), bool, int, float, complex, bytes}
_LONGEST_PATH = 1024


class Walk:
    """Each of the user's definitions leaves a blank in the digest and a place in `definitions`."""

    def __init__(self, disk: Disk, *, inside_code: bool, keep_n_jobs: bool) -> None:
        self.definitions: list[Definition] = []
        self.mentions: list[Mention] = []
        self.row_paths: set[str] = set()
        self.details = hashlib.sha256()
        self._disk, self._inside_code, self._keep_n_jobs = disk, inside_code, keep_n_jobs
        self._open: list[int] = []
        self._inside_data = False

    def digest(self, value: object, holder: str | None = None) -> str:
        """Strings may name files if they have a holder, which lists and sets pass down."""
        if type(value) in _SCALARS:
            return repr(value)
        if type(value) is str:
            if holder is not None and len(value) < _LONGEST_PATH:
                self.mentions.append(Mention(value, holder))
            return repr(value)
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            if self._inside_code:
                self.details.update(value.dtype.char.encode())
            plain = value.item()
            return repr(plain) if isinstance(plain, np.generic) else self.digest(plain, holder)
        if isinstance(value, Held | Attributes | Output | Data):
            return self._unwrapped(value)
        if _is_users(value):
            self.definitions.append(value)  # type: ignore[arg-type]
            return "definition"
        if id(value) in self._open:
            return f"cycle {len(self._open) - self._open.index(id(value))}"
        self._open.append(id(value))
        digest = self.join(self._parts(value, holder))
        self._open.pop()
        return digest

    def join(self, parts: Iterable[object]) -> str:
        digest = hashlib.sha256()
        for part in parts:
            if type(part) is _Digested:
                digest.update(f"{part};".encode())
            elif type(part) is memoryview:
                digest.update(part)
            elif type(part) is Detail:
                self.details.update(self.digest(part.value).encode())
            else:
                digest.update(f"{self.digest(part)};".encode())
        return digest.hexdigest()

    def _unwrapped(self, part: Held | Attributes | Output | Data) -> str:
        if isinstance(part, Held):
            was_inside, self._inside_data = self._inside_data, False
            digest = self.digest(part.value, part.holder)
            self._inside_data = was_inside
        elif isinstance(part, Attributes):
            was_inside, self._inside_data = self._inside_data, False
            self._open.append(id(part.values))
            pairs = [(repr(k), self.digest(v, part.holders.get(k))) for k, v in part.values.items()]
            digest = self.join(self._mapping_parts(pairs))
            self._open.pop()
            self._inside_data = was_inside
        elif isinstance(part, Output):
            n_mentions = len(self.mentions)
            digest = self.digest(part.value)
            del self.mentions[n_mentions:]
        else:
            if isinstance(part.value, list | tuple | Mapping):
                self.row_paths.update(paths_in(part.value, self._disk))
            was_inside, self._inside_data = self._inside_data, True
            digest = self.digest(part.value)
            self._inside_data = was_inside
        return digest

    def _parts(self, value: object, holder: str | None) -> Iterator[object]:
        kind: type = type(value)
        if isinstance(value, types.FunctionType | types.BuiltinFunctionType) and self._inside_code:
            refuse_lookup(f"{value.__module__}.{value.__name__}")
        if isinstance(value, type):
            yield from installed_class_parts(value)
        elif isinstance(value, types.FunctionType):
            yield from installed_function_parts(value)
        elif isinstance(value, types.CodeType):
            yield from code_parts(value)
        elif isinstance(value, types.ModuleType):
            yield value.__name__
        elif hasattr(kind, "get_params"):
            yield from estimator_parts(value, keep_n_jobs=self._keep_n_jobs)
        elif self._inside_code and (name := _library_object_name(value)):
            yield from (kind, name)
        elif isinstance(value, Mapping | set | frozenset | list | tuple) or is_array(value):
            yield from self._element_parts(value, holder)
            if is_users_class(kind):
                yield from users_additions(value)
        elif isinstance(value, PurePath):
            if not self._inside_data:
                path = os.path.join(os.curdir, value)
                self.mentions.append(Mention(path, holder or UNKNOWN_HOLDER))
            yield from map(Output, object_parts(value))
        else:
            yield from object_parts(value)

    def _element_parts(self, value: object, holder: str | None) -> Iterator[object]:
        if isinstance(value, Mapping):
            holder = None if self._inside_data else UNKNOWN_HOLDER
            pairs = [
                (self.digest(k, None if _is_name(k) else holder), self.digest(v, holder))
                for k, v in list(value.items())
            ]
            yield from self._mapping_parts(pairs)
            yield Detail(type(value))
            if isinstance(value, defaultdict):
                yield Detail(value.default_factory)
        elif isinstance(value, set | frozenset):
            yield from ("set", *self._sorted_members(value, holder))
        elif isinstance(value, list | tuple):
            yield type(value).__name__
            yield from (_Digested(self.digest(element, holder)) for element in value)
        else:
            self.row_paths.update(paths_in(value, self._disk))
            was_inside, self._inside_data = self._inside_data, True
            yield from array_parts(value)
            self._inside_data = was_inside

    def _mapping_parts(self, pairs: list[tuple[str, str]]) -> Iterator[object]:
        self.details.update(repr([key for key, _ in pairs]).encode())  # code can see the order
        yield "mapping"
        for key, value in sorted(pairs):
            yield _Digested(hashlib.sha256(f"'tuple';{key!r};{value!r};".encode()).hexdigest())

    def _sorted_members(self, members: Iterable[object], holder: str | None) -> list[str]:
        """Put what the members note in order too, since a set's own order varies by process."""
        details, definitions = self.details, self.definitions
        described = []
        for member in members:
            self.details, self.definitions = hashlib.sha256(), []
            described.append((self.digest(member, holder), self.details.digest(), self.definitions))
        described.sort(key=lambda entry: (*entry[:2], [_label(d) for d in entry[2]]))
        for _, member_details, member_definitions in described:
            details.update(member_details)
            definitions += member_definitions
        self.details, self.definitions = details, definitions
        return [digest for digest, _, _ in described]


class _Digested(str):
    """A part whose digest is already known."""


def _is_name(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier()


def _label(definition: Definition) -> str:
    return str(getattr(definition, "__qualname__", ""))


def _library_object_name(value: object) -> str | None:
    kind = type(value)
    if kind.__module__ == "builtins":
        return None
    return "inert" if is_inert(kind) else installed_state_name(value)


def _is_users(value: object) -> bool:
    if isinstance(value, type):
        return is_users_class(value)
    if isinstance(value, types.FunctionType):
        return is_users_function(value)
    if isinstance(value, types.ModuleType):
        return is_users_module(value)
    return isinstance(value, Binding)
