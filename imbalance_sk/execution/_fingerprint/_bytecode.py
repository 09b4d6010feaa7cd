"""What compiled code does and which names it reads, whatever its comments and layout."""

import bisect
import dis
import itertools
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import NamedTuple

_PADDING = {"NOP", "EXTENDED_ARG", "RESUME", "PRECALL", "NOT_TAKEN"}
_PROSE = {"__doc__", "__firstlineno__"}
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
GLOBAL_LOADS = {"LOAD_GLOBAL", "LOAD_NAME", "LOAD_FROM_DICT_OR_GLOBALS"}
LOCAL_LOADS = {"LOAD_FAST", "LOAD_DEREF", "LOAD_CLASSDEREF", "LOAD_FROM_DICT_OR_DEREF"}
ATTRIBUTE_LOADS = {"LOAD_ATTR", "LOAD_METHOD"}


class Step(NamedTuple):
    """An instruction, named alike in every version of Python."""

    operation: str
    argument: object
    offset: int


class Import(NamedTuple):
    module: str
    names: tuple[str, ...]
    level: int


class Key(NamedTuple):
    """The constant in `value["key"]`."""

    name: str


class Reference(NamedTuple):
    """A chain such as `helpers.CONFIG["lr"]`, from the globals or from an import in the code."""

    source: Import | None
    chain: tuple[str | Key, ...]


def steps_of(code: CodeType) -> list[Step]:
    steps: list[Step] = []
    for instruction in dis.get_instructions(code):
        name, argument = instruction.opname, instruction.argval
        if instruction.opcode in dis.hasconst:
            argument = code.co_consts[instruction.arg or 0]
        elif name == "BINARY_OP":
            argument = instruction.argrepr
        if name == "STORE_NAME" and argument in _PROSE and steps[-1].operation == "LOAD_CONST":
            steps.pop()
        elif name not in _PADDING:
            steps += (Step(*simple, instruction.offset) for simple in _simplified(name, argument))
    return steps


def _simplified(name: str, argument: object) -> list[tuple[str, object]]:
    name = name.replace("_BORROW", "").replace("FAST_CHECK", "FAST")
    if name.count("_FAST") == 2 and isinstance(argument, tuple):
        first, second, _ = name.split("_FAST")
        return [(f"{first}_FAST", argument[0]), (f"{second[1:]}_FAST", argument[1])]
    if name == "BINARY_SUBSCR":
        return [("BINARY_OP", "[]")]
    return [("LOAD_CONST" if name == "LOAD_SMALL_INT" else name, argument)]


def is_jump(step: Step) -> bool:
    return dis.opmap.get(step.operation) in _JUMPS


def code_parts(code: CodeType) -> Iterator[object]:
    """Give constants by value and jumps by step, since a docstring renumbers both."""
    steps = steps_of(code)
    offsets = [step.offset for step in steps]

    def place(offset: object) -> int:
        assert isinstance(offset, int)
        return bisect.bisect_left(offsets, offset)

    yield from (code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount)
    yield from (code.co_varnames, [dis.COMPILER_FLAG_NAMES[f] for f in (4, 8) if code.co_flags & f])
    for step in steps:
        yield from (step.operation, place(step.argument) if is_jump(step) else step.argument)
    for entry in dis.Bytecode(code).exception_entries:  # type: ignore[attr-defined]
        yield place(entry.start), place(entry.end), place(entry.target)


def with_inner_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from with_inner_code(constant)


def references_of(code: CodeType) -> list[Reference]:
    bodies = [steps_of(inner) for inner in with_inner_code(code)]
    imported: dict[object, list[Reference]] = defaultdict(list)
    found: list[Reference] = []
    for store, reference in itertools.chain.from_iterable(map(_imports, bodies)):
        if store.operation in ("STORE_FAST", "STORE_DEREF"):
            imported[store.argument].append(reference)
        else:  # other code may read any part of it
            found.append(reference)
    for steps in bodies:
        for i, (operation, name, _) in enumerate(steps):
            if operation in GLOBAL_LOADS:
                found.append(Reference(None, (str(name), *_chain_after(steps, i))))
            if operation in LOCAL_LOADS | GLOBAL_LOADS and name in imported:
                rest = tuple(_chain_after(steps, i))
                found += (Reference(source, chain + rest) for source, chain in imported[name])
    # An import that is never read may still register something.
    found += (Reference(r.source, ("__name__",)) for rs in imported.values() for r in rs)
    return list(dict.fromkeys(found))


def _imports(steps: list[Step]) -> Iterator[tuple[Step, Reference]]:
    """Pair each imported thing with the step that stores it."""
    for i, step in enumerate(steps):
        if step.operation != "IMPORT_NAME":
            continue
        level, names = steps[i - 2].argument, steps[i - 1].argument
        assert isinstance(level, int)
        source = Import(str(step.argument), names if isinstance(names, tuple) else (), level)
        stores = (j for j in range(i, len(steps)) if steps[j].operation.startswith("STORE_"))
        if source.names:
            for name, j in zip(source.names, stores, strict=False):
                yield steps[j], Reference(source, (name,))
        else:
            j = next(stores)
            path = [str(s.argument) for s in steps[i:j] if s.operation == "IMPORT_FROM"]
            yield steps[j], Reference(source, tuple(path))


def _chain_after(steps: list[Step], i: int) -> Iterator[str | Key]:
    while True:
        operation, name, _ = steps[i + 1]
        if operation in ATTRIBUTE_LOADS:
            yield str(name)
            i += 1
        elif operation == "LOAD_CONST" and type(name) is str and is_subscript(steps[i + 2]):
            yield Key(name)
            i += 2
        else:
            return


def is_subscript(step: Step) -> bool:
    return step.operation == "BINARY_OP" and step.argument == "[]"
