"""The parts of installed code, and of objects that are neither containers nor estimators."""

import copyreg
import enum
import functools
import io
import sys
import types
import weakref
from collections.abc import Iterator, MappingView
from pathlib import Path
from typing import Any

from imbalance_sk.execution._fingerprint._definitions import closure_of, compiled_file
from imbalance_sk.execution._fingerprint._estimators import attributes_of
from imbalance_sk.execution._fingerprint._origin import (
    installed_name,
    is_users_class,
    is_users_function,
    is_users_module,
    package_of,
)
from imbalance_sk.execution._fingerprint._parts import (
    UNKNOWN_HOLDER,
    Held,
    Output,
    Untraceable,
)

# Their objects show progress or order the work, and hold nothing that decides a result.
_INERT_MODULES = (
    *("_thread.", "threading.", "multiprocessing.synchronize.", "multiprocessing.pool."),
    *("concurrent.futures.thread.", "concurrent.futures.process.", "joblib.parallel.Parallel"),
    *("filelock.", "logging.", "loguru.", "tqdm.", "rich."),
    *("torch.utils.tensorboard.", "tensorboardX.", "_csv.writer", "csv.DictWriter"),
)
_PICKLING_HOOKS = {"__getstate__", "__reduce__", "__reduce_ex__"}


def installed_class_parts(kind: type) -> Iterator[object]:
    name = str(kind.__module__)
    has_file = getattr(sys.modules.get(name), "__file__", None)
    if has_file or "." in name or name in sys.stdlib_module_names:
        yield installed_name(kind)
        return
    # Such a type, as of Cython's functions, has no module to be named by.
    members = sorted(item for item in vars(kind).items() if not item[0].startswith("__"))
    yield from (kind.__qualname__, kind.__bases__)
    yield [(name, member) for name, member in members if isinstance(member, int | str | None)]


def installed_function_parts(function: types.FunctionType) -> Iterator[object]:
    wrapped = getattr(function, "__wrapped__", None)
    yield from (installed_name(function), wrapped)
    if function.__globals__.get("__name__", "").startswith("torch._dynamo"):
        return  # a compiler's state
    decorates = isinstance(wrapped, types.FunctionType) and is_users_function(wrapped)
    if decorates or "<locals>" in function.__qualname__:
        for _, value in closure_of(function):
            if not isinstance(value, weakref.WeakKeyDictionary):  # a cache
                yield Held(value)


def installed_state_name(value: object) -> str | None:
    """Name an object that its library keeps, such as `os.environ` or numpy's random state."""
    module = sys.modules.get(type(value).__module__)
    if module is None or is_users_module(module):
        return None
    names = (name for name, kept in list(vars(module).items()) if kept is value and name != "_")
    return next(names, None)


def is_inert(kind: type) -> bool:
    return _full_name(kind).startswith(_INERT_MODULES) and kind.__name__ != "_local"


def object_parts(value: Any) -> Iterator[object]:
    kind = type(value)
    yield kind
    if isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, property):
        yield from (value.fget, value.fset, value.fdel)
    elif isinstance(value, functools.cached_property):
        yield value.func
    elif isinstance(value, weakref.ref):
        yield Held(value())
    elif isinstance(value, MappingView | memoryview):
        yield Held(list(value))  # type: ignore[arg-type]
    elif isinstance(value, io.IOBase) and not isinstance(value, io.StringIO | io.BytesIO):
        yield from _stream_parts(value)
    elif _full_name(kind) == "joblib.memory.MemorizedFunc" or package_of(kind) == "numba":
        yield getattr(value, "func", None) or getattr(value, "py_func", None) or str(value)
    elif _full_name(kind) == "polars.lazyframe.frame.LazyFrame":
        raise Untraceable("a LazyFrame reads its rows only as it runs. Call collect() on it first")
    elif _full_name(kind) in ("joblib.memory.Memory", "builtins.member_descriptor") or is_inert(
        kind
    ):
        yield from map(Output, _pickled_parts(value))
    else:
        yield from _pickled_parts(value)


def users_additions(value: object) -> Iterator[object]:
    """Yield what a subclass of a container or an array adds to its elements."""
    yield from (type(value), Held(object.__getstate__(value)))


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


def _stream_parts(stream: Any) -> Iterator[object]:
    if stream is sys.stdin or stream.closed or not stream.readable():
        return
    if stream is sys.stdout or stream is sys.stderr or "a" in str(getattr(stream, "mode", "")):
        return
    if not isinstance(getattr(stream, "name", None), str) or not stream.seekable():
        raise Untraceable(f"what {stream!r} will read is not known")
    yield from (Held(Path(stream.name)), stream.tell())


def _pickled_parts(value: Any) -> Iterator[object]:
    kind: type = type(value)
    try:
        reducer = copyreg.dispatch_table.get(kind)  # as for numpy's ufuncs and for patterns
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception as error:
        if is_inert(kind) or package_of(kind) == "_catboost":  # its estimator gives the state
            return
        if isinstance(value, types.GetSetDescriptorType):
            return
        raise Untraceable(
            f"the state of a {_full_name(kind).removeprefix('builtins.')} cannot be read ({error})"
        ) from error
    if isinstance(recipe, str):
        yield from (recipe, getattr(value, "__wrapped__", None))
        module = sys.modules.get(getattr(value, "__module__", None) or "")
        if module is not None and is_users_module(module):
            yield from compiled_file(module.__name__)
    else:
        for position, part in enumerate(recipe):
            if position == 2 and type(part) is dict and all(type(key) is str for key in part):
                yield attributes_of(kind, part, UNKNOWN_HOLDER)
            else:
                yield Held(list(part) if isinstance(part, Iterator) else part)
    if isinstance(value, enum.Enum) and is_users_class(kind):
        yield Held((value.name, value.value))
    elif any(is_users_class(b) and _PICKLING_HOOKS & vars(b).keys() for b in kind.__mro__):
        yield Held(object.__getstate__(value))  # what pickling leaves out is still read here
