"""Digest one value, and note the user's code and the names of files that it holds."""

import copyreg
import functools
import hashlib
import inspect
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Mapping, MappingView
from dataclasses import dataclass
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from imbalance_sk.execution._fingerprint._arrays import array_parts, is_array
from imbalance_sk.execution._fingerprint._code import Definition, Variable, closure_of, code_parts
from imbalance_sk.execution._fingerprint._files import is_hub_name, is_word
from imbalance_sk.execution._fingerprint._origin import (
    installed_name,
    is_users,
    is_users_class,
    package_of,
)

_SCALARS = {type(None), bool, int, float, complex, bytes}
_LONGEST_PATH = 1024
# Their words are options and the names of steps, whatever folders happen to exist.
_OPEN_NO_FILES = {"sklearn", "imblearn"}
# Their objects show progress or order the work, and hold nothing that decides a result.
_INERT_PACKAGES = {"filelock", "loguru", "rich", "tqdm"}
# `from numpy.random import rand` reaches it, and it differs in every process.
_NUMPYS_GENERATOR = np.random.rand.__self__  # type: ignore[attr-defined]


@dataclass(frozen=True, slots=True)
class Data:
    """Rows, whose text names files only where a column is made of paths."""

    value: object


@dataclass(frozen=True, slots=True)
class _Output:
    """A part, such as a cache's folder, in which nothing names an input."""

    value: object


class _Digested(str):
    """A part whose digest is already known."""


class Walk:
    """Each of the user's definitions leaves a blank in the digest and a place in `definitions`.

    Attributes
    ----------
    names : list of str
        Strings that may name files.
    tables : list
        Rows, in which a column may name files.
    unseen : list of str
        Whatever else may change while the digest stays the same.
    details : list of str
        What only the user's code would notice, such as the order of a dict.
    """

    def __init__(self) -> None:
        self.definitions: list[Definition] = []
        self.names: list[str] = []
        self.tables: list[object] = []
        self.unseen: list[str] = []
        self.details: list[str] = []
        self._open: list[int] = []

    def digest(self, value: object, *, words_name_files: bool = False) -> str:
        if type(value) in _SCALARS:
            return repr(value)
        if type(value) in (str, np.str_):
            text = str(value)
            if len(text) < _LONGEST_PATH and (words_name_files or not is_word(text)):
                self.names.append(text)
            return repr(text)
        if isinstance(value, np.generic) and value.dtype.kind in "biuf":
            self.details.append(value.dtype.char)
            return repr(value.item())
        if isinstance(value, Data):
            if isinstance(value.value, list | tuple | Mapping):
                self.tables.append(value.value)
            return self._without_names(value.value)
        if isinstance(value, _Output):
            return self._without_names(value.value)
        if isinstance(value, Variable) or is_users(value):
            self.definitions.append(value)  # type: ignore[arg-type]
            return "definition"
        if id(value) in self._open:
            return f"cycle {len(self._open) - self._open.index(id(value))}"
        self._open.append(id(value))
        digest = self.join(self._parts(value, words_name_files))
        self._open.pop()
        return digest

    def join(self, parts: Iterable[object]) -> str:
        digest = hashlib.sha256()
        for part in parts:
            if type(part) is memoryview:
                digest.update(part)
            elif type(part) is _Digested:
                digest.update(f"{part};".encode())
            elif type(part) is str:  # a tag or a cell of a table, which names no file
                digest.update(f"{part!r};".encode())
            else:
                digest.update(f"{self.digest(part)};".encode())
        return digest.hexdigest()

    def _without_names(self, value: object) -> str:
        n_names = len(self.names)
        digest = self.digest(value)
        del self.names[n_names:]
        return digest

    def _parts(self, value: Any, words_name_files: bool) -> Iterator[object]:
        kind: type = type(value)
        if isinstance(value, type):
            yield from _installed_class_parts(value)
        elif isinstance(value, FunctionType):
            yield from _installed_function_parts(value)
        elif isinstance(value, CodeType):
            yield from code_parts(value)
        elif isinstance(value, ModuleType):
            yield value.__name__
        elif hasattr(kind, "get_params"):
            yield from self._estimator_parts(value)
        elif value is os.environ or package_of(kind) in _INERT_PACKAGES:
            yield kind
        elif isinstance(value, Mapping | set | frozenset | list | tuple) or is_array(value):
            yield from self._element_parts(value, words_name_files)
            if is_users_class(kind):
                yield from (kind, object.__getstate__(value))
        else:
            if isinstance(value, PurePath):
                self.names.append(os.path.join(os.curdir, value))
            yield kind
            yield from self._object_parts(value)

    def _element_parts(self, value: Any, words_name_files: bool) -> Iterator[object]:
        if isinstance(value, Mapping):
            self.details += (
                type(value).__name__,
                self.digest(getattr(value, "default_factory", None)),
            )
            yield from self._mapping_parts(
                [(self.digest(key), self.digest(entry)) for key, entry in list(value.items())]
            )
        elif isinstance(value, set | frozenset):
            members = sorted(value, key=_place_in_a_set)
            yield "set"
            yield from sorted(self.digest(m, words_name_files=words_name_files) for m in members)
        elif isinstance(value, list | tuple):
            yield type(value).__name__
            for element in value:
                yield _Digested(self.digest(element, words_name_files=words_name_files))
        else:
            self.tables.append(value)
            if isinstance(value, pd.Series):
                self.details.append(repr((value.name, value.index.names)))
            n_names = len(self.names)
            yield from array_parts(value)
            del self.names[n_names:]

    def _mapping_parts(self, pairs: list[tuple[str, str]]) -> Iterator[object]:
        self.details += (key for key, _ in pairs)
        yield "mapping"
        for key, value in sorted(pairs):
            yield _Digested(hashlib.sha256(f"'tuple';{key!r};{value!r};".encode()).hexdigest())

    def _estimator_parts(self, estimator: Any) -> Iterator[object]:
        kind: type = type(estimator)
        values, defaults, pairs = dict(vars(estimator)), _defaults(kind), []
        opens_files = package_of(kind) not in _OPEN_NO_FILES
        if "n_jobs" in values:
            values["n_jobs"] = defaults.get("n_jobs")
        if package_of(kind) == "catboost" and "train_dir" in (given := values["_init_params"]):
            values["_init_params"] = given | {"train_dir": _Output(given["train_dir"])}
        yield kind
        self._open.append(id(values))
        for name, value in values.items():
            is_default = _is_default(value, defaults, name)
            if is_default and name in getattr(kind, "_added_parameters", ()):
                continue  # a stored journal may be older than this parameter
            if opens_files and isinstance(value, str) and is_hub_name(name, value):
                self.unseen.append(value)
            if _is_output(kind, name):
                value = _Output(value)
            digest = self.digest(value, words_name_files=opens_files and not is_default)
            pairs.append((repr(name), digest))
        self._open.pop()
        yield _Digested(self.join(self._mapping_parts(pairs)))
        if package_of(kind) == "catboost" and estimator.is_fitted():
            yield estimator.__getstate__()  # it keeps its trees outside Python
        if kind.__name__ == "LoadInitState":  # skorch reads what the checkpoint would write
            settings = vars(values["checkpoint"]).values()
            self.names += (setting for setting in settings if isinstance(setting, str))

    def _object_parts(self, value: Any) -> Iterator[object]:
        kind: type = type(value)
        if isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, property):
            yield from (value.fget, value.fset, value.fdel)
        elif isinstance(value, functools.cached_property) or kind.__name__ == "MemorizedFunc":
            yield value.func
        elif package_of(kind) == "numba":
            yield getattr(value, "py_func", None) or str(value)
        elif isinstance(value, MappingView | memoryview):
            yield list(value)  # type: ignore[arg-type]
        elif value is not _NUMPYS_GENERATOR:
            yield from self._pickled_parts(value)

    def _pickled_parts(self, value: Any) -> Iterator[object]:
        kind: type = type(value)
        try:
            reducer = copyreg.dispatch_table.get(kind)  # as for numpy's ufuncs and for patterns
            recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # such as a generator or a connection
            if package_of(kind) != "_catboost":
                self.unseen.append(f"a {kind.__name__}")
            return
        if isinstance(recipe, str):
            wrapped = getattr(value, "__wrapped__", None)
            yield from (recipe, wrapped)
            if is_users(wrapped) and hasattr(value, "cache_clear"):
                value.cache_clear()  # what it holds may stem from files that have changed since
            if wrapped is None and is_users(inspect.getmodule(value)):
                self.unseen.append(recipe)  # compiled
            return
        for part in recipe:
            if isinstance(part, Iterator):
                part = list(part)
            if isinstance(value, PurePath | joblib.Memory):
                part = _Output(part)
            yield part
        if is_users_class(kind):
            yield object.__getstate__(value)  # what its own pickling leaves out


def _installed_class_parts(kind: type) -> Iterator[object]:
    module = str(kind.__module__)
    has_file = getattr(sys.modules.get(module), "__file__", None)
    if has_file or "." in module or module in sys.stdlib_module_names:
        yield installed_name(kind)
        return
    # Such a type, as of Cython's functions, has no module to be named by.
    members = sorted(item for item in vars(kind).items() if not item[0].startswith("__"))
    yield from (kind.__qualname__, kind.__bases__)
    yield [(name, member) for name, member in members if isinstance(member, int | str | None)]


def _installed_function_parts(function: FunctionType) -> Iterator[object]:
    wrapped = getattr(function, "__wrapped__", None)
    yield from (installed_name(function), wrapped)
    if function.__globals__.get("__name__", "").startswith("torch._dynamo"):
        return  # a compiler's state
    if is_users(wrapped) or "<locals>" in function.__qualname__:
        yield from (v for v in closure_of(function) if not isinstance(v, weakref.WeakKeyDictionary))


def _place_in_a_set(member: object) -> tuple[str, str]:
    """A set's own order differs from one process to the next."""
    return Walk().digest(member), str(getattr(member, "__qualname__", ""))


def _is_output(kind: type, parameter: str) -> bool:
    package = package_of(kind)
    if package in _OPEN_NO_FILES:
        return parameter == "memory"
    return package == "skorch" and kind.__name__.endswith("Checkpoint")


def _is_default(value: object, defaults: Mapping[str, object], name: str) -> bool:
    default = defaults.get(name, inspect.Parameter.empty)
    return value is default or (type(value) is type(default) and (value == default) is True)


@functools.lru_cache(maxsize=1024)
def _defaults(kind: type) -> dict[str, object]:
    constructors = (vars(base).get("__init__") for base in reversed(kind.__mro__))
    return {
        parameter.name: parameter.default
        for constructor in filter(inspect.isfunction, constructors)
        for parameter in inspect.signature(constructor).parameters.values()
    }
