"""The user's functions, classes and modules by value, without their prose and line numbers."""

import argparse
import bisect
import dis
import importlib.util
import inspect
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from imbalance_sk.execution._fingerprint._origin import is_users_module, is_users_spec

_PADDING = {"NOP", "EXTENDED_ARG"}
_PROSE = {"__doc__", "__firstlineno__"}
_CONSTANTS = {*dis.hasconst}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
_ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}


@dataclass(frozen=True, eq=False)
class Variable:
    """A member of a class or a module. The owner is a dict where globals belong to no module."""

    owner: type | ModuleType | dict[str, Any]
    name: str
    value: object


Definition = FunctionType | type | ModuleType | Variable


class _Step(NamedTuple):
    operation: str
    argument: Any


def definition_parts(definition: Definition) -> Iterator[object]:
    if isinstance(definition, Variable):
        yield from (definition.name, definition.value)
    elif isinstance(definition, FunctionType):
        yield from (definition.__code__, definition.__defaults__, definition.__kwdefaults__)
        yield from (vars(definition), *closure_of(definition), *_globals_of(definition))
    else:
        if isinstance(definition, type):
            yield from (definition.__qualname__, type(definition), definition.__bases__)
        for name, member in sorted(vars(definition).items()):
            if not _is_bookkeeping(name, member):
                yield from (name, Variable(definition, name, member))


def _is_bookkeeping(name: str, member: object) -> bool:
    """Of Python's own members only methods count: the rest are prose, places and caches."""
    if name == "_abc_impl" or name.startswith("__annotat"):
        return True
    is_special = name.startswith("__") and name.endswith("__")
    return is_special and not isinstance(member, FunctionType | staticmethod | classmethod)


def closure_of(function: FunctionType) -> Iterator[object]:
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # not yet assigned
            yield cell.cell_contents


def code_parts(code: CodeType) -> Iterator[object]:
    yield from (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount, code.co_varnames)
    yield code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    for step in _steps_of(code):
        yield from step


def _steps_of(code: CodeType) -> list[_Step]:
    """List instructions with constants by value and jumps by step: a docstring renumbers both."""
    bytecode = dis.Bytecode(code)
    kept: list[dis.Instruction] = []
    for instruction in bytecode:
        if instruction.opname == "STORE_NAME" and instruction.argval in _PROSE:
            del kept[-1:]
        elif instruction.opname not in _PADDING:
            kept.append(instruction)
    offsets, steps = [instruction.offset for instruction in kept], []
    for instruction in kept:
        argument = instruction.argval
        if instruction.opcode in _CONSTANTS:
            argument = code.co_consts[instruction.arg or 0]
        elif instruction.opcode in _JUMPS:
            argument = bisect.bisect_left(offsets, argument)
        steps.append(_Step(instruction.opname, argument))
    for handler in bytecode.exception_entries:  # type: ignore[attr-defined]
        steps.append(_Step("TRY", [bisect.bisect_left(offsets, place) for place in handler[:3]]))
    return steps


def _globals_of(function: FunctionType) -> Iterator[object]:
    """Yield the globals that a function names, and what it imports of the user's own."""
    namespace = function.__globals__
    module = sys.modules.get(namespace.get("__name__", ""))
    owner = module if module is not None and vars(module) is namespace else namespace
    bodies = [function.__code__]
    for code in bodies:  # grows as it goes
        bodies += (constant for constant in code.co_consts if isinstance(constant, CodeType))
        steps = _steps_of(code)
        for i, (operation, name) in enumerate(steps):
            if operation in _GLOBAL_LOADS and name in namespace:
                yield _narrowed(Variable(owner, name, namespace[name]), steps[i + 1 :])
            elif operation == "IMPORT_NAME":
                level, members = steps[i - 2].argument, steps[i - 1].argument
                yield _imported(name, members, level, namespace)


def _narrowed(variable: Variable, following: list[_Step]) -> object:
    """Code that reads `helpers.f` or `args.lr` does not depend on their other members."""
    value, (operation, name) = variable.value, following[0]
    if operation in _ATTRIBUTE_LOADS and name in getattr(value, "__dict__", ()):
        if isinstance(value, ModuleType) and is_users_module(value):
            return _narrowed(Variable(value, name, vars(value)[name]), following[1:])
        # A script's settings reach workers by value. Those of a module must be compared whole.
        is_in_script = getattr(variable.owner, "__name__", "__main__") == "__main__"
        if type(value) in (argparse.Namespace, SimpleNamespace) and is_in_script:
            return Variable(vars(value), name, vars(value)[name])
    return variable


def _imported(
    name: str, members: tuple[str, ...] | None, level: int, namespace: dict[str, Any]
) -> object:
    # An import that fails here fails in the trial too, unless the code allows for that.
    with suppress(Exception):
        if level == 0:  # a library may be slow to load, and counts by its name anyway
            spec = importlib.util.find_spec(name.partition(".")[0])
            if spec is None or not is_users_spec(spec):
                return None
        module = __import__(name, namespace, None, members or (), level)
        if members is None:
            return sys.modules[name]
        return [Variable(module, member, getattr(module, member)) for member in members]
    return None
