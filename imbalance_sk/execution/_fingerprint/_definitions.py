"""The parts of the user's functions, classes, modules and variables."""

import contextlib
import inspect
import sys
import types
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from imbalance_sk.execution._fingerprint._bytecode import with_inner_code
from imbalance_sk.execution._fingerprint._parts import Binding, Held, Output, Untraceable
from imbalance_sk.execution._fingerprint._path_uses import variable_holder
from imbalance_sk.execution._fingerprint._references import read_by

Definition = types.FunctionType | type | types.ModuleType | Binding

# Prose, positions, caches, and what is derived from members that do count.
_BOOKKEEPING = {
    *("__doc__", "__module__", "__firstlineno__", "__static_attributes__", "__slotnames__"),
    *("__dict__", "__weakref__", "__annotations__", "__annotate_func__", "__annotations_cache__"),
    *("__orig_bases__", "__parameters__", "__type_params__", "__signature__", "_abc_impl"),
    *("__dataclass_params__", "_value2member_map_", "__class_vars__"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__pydantic_setattr_handlers__", "__pydantic_decorators__"),
    *("__builtins__", "__cached__", "__file__", "__loader__", "__path__", "__spec__"),
    *("__warningregistry__", "__pyx_vtable__", "__pyx_capi__"),
}
# These hold the names of fields and modules, which a folder may well share.
_NAME_LISTS = {
    *("__name__", "__package__", "__all__", "__slots__", "__match_args__", "__dataclass_fields__"),
    *("__required_keys__", "__optional_keys__", "_fields", "_member_names_"),
}
_REFLECTION = {"__subclasses__", "__globals__", "f_globals"}


def definition_parts(definition: Definition) -> Iterator[object]:
    if isinstance(definition, Binding):
        value, name = definition.value, definition.name
        yield Output(value) if name in _NAME_LISTS else Held(value, name)
    elif isinstance(definition, types.FunctionType):
        yield from _function_parts(definition)
    else:
        if isinstance(definition, type):
            yield from (definition.__qualname__, type(definition), definition.__bases__)
        yield from compiled_file(getattr(definition, "__module__", definition.__name__))
        for name, member in sorted(vars(definition).items()):
            if name not in _BOOKKEEPING:
                yield name, Binding(definition, name, member)


def name_of(definition: Definition) -> str:
    if isinstance(definition, Binding):
        return definition.name
    return getattr(definition, "__qualname__", definition.__name__)


def compiled_file(module_name: object) -> Iterator[Held]:
    """An extension module has no bytecode, so its file stands for its code."""
    file = getattr(sys.modules.get(str(module_name)), "__file__", None) or ""
    if file.endswith(tuple(EXTENSION_SUFFIXES)):
        yield Held(Path(file))


def closure_of(function: types.FunctionType) -> Iterator[tuple[str, object]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # not yet assigned
            yield name, cell.cell_contents


def _function_parts(function: types.FunctionType) -> Iterator[object]:
    code = function.__code__
    names = {name for inner in with_inner_code(code) for name in inner.co_names}
    if reflection := names & _REFLECTION:
        raise Untraceable(f"it uses {min(reflection)}, so what it reads is only known as it runs")
    if names & {"parse_args", "parse_known_args"}:
        yield Held(sys.argv[1:])
    yield from (function.__qualname__, code, Held(vars(function)))
    positional = inspect.getargs(code).args[: code.co_argcount]
    defaults = zip(positional[::-1], (function.__defaults__ or ())[::-1], strict=False)
    for name, value in (*defaults, *(function.__kwdefaults__ or {}).items(), *closure_of(function)):
        yield name, Held(value, variable_holder(code, name))
    yield from read_by(function)
