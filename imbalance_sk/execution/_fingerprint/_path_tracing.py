"""Follow strings through a function's bytecode. Whatever is not understood counts as reading."""

import types
from collections.abc import Callable
from dataclasses import replace

from imbalance_sk.execution._fingerprint._bytecode import (
    ATTRIBUTE_LOADS,
    GLOBAL_LOADS,
    LOCAL_LOADS,
    is_jump,
    steps_of,
    with_inner_code,
)
from imbalance_sk.execution._fingerprint._path_operations import (
    Item,
    PathOperations,
    literal,
    merged,
    strings_in,
    without_names,
)
from imbalance_sk.execution._fingerprint._path_uses import (
    PathUses,
    Use,
    argument_holder,
    variable_holder,
)

# How many items an instruction turns into one, given its argument.
_COLLECTIONS: dict[str, Callable[[int], int]] = {
    **dict.fromkeys(("BUILD_LIST", "BUILD_TUPLE", "BUILD_SET", "BUILD_SLICE"), lambda n: n),
    "BINARY_SLICE": lambda _: 3,
    "LIST_EXTEND": lambda _: 2,
    "UNARY_NEGATIVE": lambda _: 1,
    "UNARY_NOT": lambda _: 1,
}


def trace_paths(function: types.FunctionType) -> PathUses:
    uses = PathUses(sources={function.__code__.co_filename})
    for code in with_inner_code(function.__code__):
        _Tracer(code, function.__globals__, uses).run()
    if function.__code__.co_qualname.startswith("__create_fn__"):  # a dataclass's field names
        for holder in uses.literals():
            uses.direct.pop(holder, None)
    return uses


class _Tracer:
    def __init__(self, code: types.CodeType, namespace: dict[str, object], uses: PathUses) -> None:
        self._code, self._namespace, self._uses = code, namespace, uses
        self._operations = PathOperations(uses)
        self._stack: list[Item] = []
        self._keywords: tuple[str, ...] = ()

    def run(self) -> None:
        code = self._code
        for position, name in enumerate(code.co_varnames[1 : code.co_argcount]):
            for key in (position, name):
                self._uses.flows[argument_holder(code.co_name, key)].add(
                    variable_holder(code, name)
                )
        steps = steps_of(code)
        targets = sorted({s.argument for s in steps if is_jump(s)})  # type: ignore[type-var]
        for step in steps:
            while targets and step.offset >= targets[0]:  # type: ignore[operator]
                targets.pop(0)
                self._give_up()
            self._step(step.operation, step.argument)

    def _step(self, operation: str, argument: object) -> None:
        name, count = str(argument), argument if isinstance(argument, int) else 0
        push = self._stack.append
        if operation in ("LOAD_CONST", "RETURN_CONST"):
            strings = merged(map(literal, strings_in(argument)))
            push(replace(strings, text=name if isinstance(argument, str) else None, value=argument))
            if operation == "RETURN_CONST":
                self._give_up()
        elif operation in GLOBAL_LOADS:
            push(Item(frozenset({name}), name=name, value=self._namespace.get(name)))
        elif operation in LOCAL_LOADS:
            push(Item(frozenset({variable_holder(self._code, name)}), is_self=name == "self"))
        elif operation in ATTRIBUTE_LOADS:
            push(self._operations.attribute(self._pop(), name))
        elif operation in ("STORE_FAST", "STORE_DEREF"):
            self._operations.flow(self._pop(), variable_holder(self._code, name))
        elif operation == "STORE_ATTR" and self._stack and self._stack[-1].is_self:
            self._operations.flow(self._popped(2)[0], name)
        elif operation == "BINARY_OP":
            push(self._operations.combined(name.rstrip("="), *self._popped(2)))
        elif operation == "BUILD_STRING":
            push(self._operations.concatenated(self._popped(count)))
        elif operation in ("FORMAT_VALUE", "FORMAT_WITH_SPEC"):
            if not isinstance(argument, tuple) or argument[1]:
                self._pop()  # the format specification
        elif operation in ("COMPARE_OP", "CONTAINS_OP", "IS_OP"):
            self._operations.use(self._popped(2), Use.COMPARED)
            push(Item())
        elif operation in _COLLECTIONS:
            self._operations.use(self._popped(_COLLECTIONS[operation](count)), Use.READ)
            push(Item())
        elif operation in ("BUILD_MAP", "BUILD_CONST_KEY_MAP"):
            items = self._popped(2 * count if operation == "BUILD_MAP" else count + 1)
            for i in range(0, 2 * count, 2) if operation == "BUILD_MAP" else [count]:
                items[i] = without_names(items[i])
            self._operations.use(items, Use.READ)
            push(Item())
        elif operation == "STORE_SUBSCR":
            value, container, key = self._popped(3)
            self._operations.use([value, container, without_names(key)], Use.READ)
        elif operation == "KW_NAMES":
            self._keywords = tuple(strings_in(argument))
        elif operation in ("CALL", "CALL_KW"):
            if operation == "CALL_KW":
                self._keywords = tuple(strings_in(self._pop().value))
            callee, *arguments = self._popped(count + 1)
            push(self._operations.called(callee, arguments, self._keywords))
            self._keywords = ()
        elif operation == "POP_TOP" or operation.startswith("POP_JUMP"):
            self._operations.use([self._pop()], Use.NONE)
            self._give_up()
        elif operation not in ("PUSH_NULL", "TO_BOOL", "FORMAT_SIMPLE", "CONVERT_VALUE"):
            self._give_up()

    def _pop(self) -> Item:
        return self._stack.pop() if self._stack else Item()

    def _popped(self, count: int) -> list[Item]:
        return [self._pop() for _ in range(count)][::-1]

    def _give_up(self) -> None:
        self._operations.use(self._stack, Use.READ)
        self._stack.clear()
