"""Digests of data, estimators and code that stay the same from one process to the next."""

import contextlib
import dis
import hashlib
import inspect
import os
import site
import sys
import sysconfig
import types
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from imbalance_sk._levels import is_estimator
from imbalance_sk.execution._fingerprint._estimators import deciding_attributes

_SCALARS = (type(None), bool, int, float, complex, str, bytes)
_INSTALLED = (
    *site.getsitepackages(),
    site.getusersitepackages(),
    sysconfig.get_path("stdlib"),
    f"{Path(__file__).parents[2]}{os.sep}",
    "<frozen",
)
_BYTES_A_CHUNK = 2**24


class Fingerprinter:
    """Installed code counts by its name. The user's own counts by what it says."""

    def __init__(self) -> None:
        self._code_digests: dict[Any, str] = {}
        self._open: list[int] = []
        self._inside_code = 0

    def __call__(self, value: Any) -> str:
        if isinstance(value, np.generic) and value.dtype.kind in "biufU":
            value = value.item()
        if type(value) in _SCALARS:
            return repr(value)
        if id(value) in self._open:
            return f"cycle {len(self._open) - self._open.index(id(value))}"
        is_code = isinstance(value, type | types.FunctionType)
        if is_code and value in self._code_digests:
            return self._code_digests[value]
        outermost_code = is_code and not self._inside_code
        self._open.append(id(value))
        self._inside_code += is_code
        digest = hashlib.sha256()
        for part in self._parts(value):
            digest.update(part if isinstance(part, memoryview) else f"{self(part)};".encode())
        self._inside_code -= is_code
        self._open.pop()
        if outermost_code:  # one reached through other code may depend on the way there
            self._code_digests[value] = digest.hexdigest()
        return digest.hexdigest()

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, type):
            yield from _class_parts(value)
        elif isinstance(value, types.FunctionType):
            yield from _function_parts(value)
        elif isinstance(value, types.CodeType):
            yield from (value.co_code, value.co_consts, value.co_names, value.co_varnames)
        elif isinstance(value, types.ModuleType):
            yield value.__name__
        elif is_estimator(value):
            yield from (type(value), deciding_attributes(value))
        elif isinstance(value, Mapping):
            yield from ("mapping", *sorted((self(k), self(v)) for k, v in value.items()))
        elif isinstance(value, set | frozenset):
            yield from ("set", *sorted(map(self, value)))
        elif isinstance(value, list | tuple):
            yield from (type(value).__name__, *value)
        elif hasattr(value, "shape") and (hasattr(value, "__array__") or sparse.issparse(value)):
            yield from _data_parts(value)
        else:
            yield from _object_parts(value)


def _data_parts(data: Any) -> Iterator[Any]:
    yield tuple(data.shape)
    if sparse.issparse(data):
        rows = data.tocsr()
        yield from (rows.data, rows.indices, rows.indptr)
    elif isinstance(data, pd.DataFrame):
        yield from (data.columns, *(column for _, column in data.items()))
    elif isinstance(data, pd.Series):
        yield from (data.index, data.array)
    elif isinstance(data, np.ma.MaskedArray):
        yield from (data.data, np.ma.getmaskarray(data))
    elif isinstance(data, pd.Categorical):
        yield from (data.categories, data.codes, data.ordered)
    else:
        yield list(getattr(data, "columns", ()))
        array = np.atleast_1d(data.detach().cpu() if hasattr(data, "detach") else data)
        yield str(array.dtype)
        if array.dtype.hasobject:
            yield from array.ravel().tolist()
            return
        step = max(1, _BYTES_A_CHUNK * len(array) // max(array.nbytes, 1))
        for start in range(0, len(array), step):
            yield np.ascontiguousarray(array[start : start + step]).reshape(-1).view(np.uint8).data


def _object_parts(value: Any) -> Iterator[Any]:
    """Describe any other object as pickle would. A lock or an open file counts by its type."""
    yield type(value)
    try:
        recipe = value.__reduce_ex__(4)
    except (TypeError, RuntimeError):
        return
    if isinstance(recipe, str):
        yield from (recipe, getattr(value, "__wrapped__", None))
    else:
        yield from (list(part) if isinstance(part, Iterator) else part for part in recipe)


def _is_users(code: type | types.FunctionType) -> bool:
    if isinstance(code, types.FunctionType):
        return not code.__code__.co_filename.startswith(_INSTALLED)
    file = getattr(sys.modules.get(code.__module__), "__file__", None)
    if file is None:
        package = code.__module__.partition(".")[0]
        return package not in sys.stdlib_module_names and package == code.__module__
    return not file.startswith(_INSTALLED)


def _installed_name(code: Any) -> str:
    """Leave out the private modules in between, which move from release to release."""
    public = (part for part in str(code.__module__).split(".") if not part.startswith("_"))
    return ".".join([*public, code.__qualname__])


def _class_parts(kind: type) -> Iterator[Any]:
    if not _is_users(kind):
        yield _installed_name(kind)
        return
    yield from (kind.__qualname__, kind.__bases__)
    members = sorted(vars(kind).items())
    try:
        yield inspect.getsource(kind)
    except (OSError, TypeError):  # typed into a notebook or a prompt
        yield [(name, v) for name, v in members if _is_constant(v) and not name.startswith("__")]
    # The compiled methods are what runs, even if the file has been edited since its import.
    for name, member in members:
        function = getattr(member, "__func__", None) or getattr(member, "fget", member)
        if isinstance(function, types.FunctionType):
            yield name, function


def _function_parts(function: types.FunctionType) -> Iterator[Any]:
    users = _is_users(function)
    yield function.__qualname__ if users else _installed_name(function)
    yield getattr(function, "__wrapped__", None)
    if users or "<locals>" in function.__qualname__:
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # not yet assigned
                yield cell.cell_contents
    if users:
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        uses = set(_global_uses(function.__code__))
        read = {name for name, _ in uses if (name, "STORE_GLOBAL") not in uses}
        for name in sorted(read & function.__globals__.keys()):
            value = function.__globals__[name]
            if _is_constant(value) or isinstance(value, type | types.FunctionType):
                yield name, value


def _global_uses(code: types.CodeType) -> Iterator[tuple[str, str]]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "STORE_GLOBAL"):
            yield instruction.argval, instruction.opname
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _global_uses(inner)


def _is_constant(value: Any) -> bool:
    return isinstance(value, _SCALARS) or (type(value) is tuple and all(map(_is_constant, value)))
