"""Follow strings through a function's bytecode. Whatever is not understood counts as reading."""

import itertools
import re
import types
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from imbalance_sk.execution._fingerprint._bytecode import (
    ATTRIBUTE_LOADS,
    GLOBAL_LOADS,
    LOCAL_LOADS,
    is_jump,
    steps_of,
    with_inner_code,
)
from imbalance_sk.execution._fingerprint._origin import is_users_function
from imbalance_sk.execution._fingerprint._path_uses import (
    LITERAL,
    PathUses,
    Use,
    argument_holder,
    parent_holder,
    variable_holder,
)
from imbalance_sk.execution._fingerprint._patterns import is_specific

_WRITERS = {
    *("save", "savez", "savez_compressed", "savetxt", "savefig", "dump", "imwrite", "touch"),
    *("to_csv", "to_json", "to_parquet", "to_pickle", "save_model", "save_pretrained"),
    *("write_text", "write_bytes", "mkdir", "makedirs", "FileHandler", "SummaryWriter"),
}
_PRINTERS = {"print", "write", "debug", "info", "warn", "warning", "error", "exception"}
_CHECKS = {"exists", "is_file", "is_dir", "isfile", "isdir"}
_JOINS = {"join", "joinpath", "Path", "PurePath"}
_CONVERSIONS = {"str", "fspath", "abspath", "realpath", "normpath", "expanduser", "resolve"}
_CONVERSIONS |= {"absolute", "as_posix", "format"}
_LISTERS = {"listdir", "scandir", "walk", "iterdir", "glob", "rglob"}
# How many items an instruction turns into one, given its argument.
_COLLECTIONS: dict[str, Callable[[int], int]] = {
    **dict.fromkeys(("BUILD_LIST", "BUILD_TUPLE", "BUILD_SET", "BUILD_SLICE"), lambda n: n),
    "BUILD_MAP": lambda n: 2 * n,
    "BUILD_CONST_KEY_MAP": lambda n: n + 1,
    "BINARY_SLICE": lambda _: 3,
    "LIST_EXTEND": lambda _: 2,
    "UNARY_NEGATIVE": lambda _: 1,
    "UNARY_NOT": lambda _: 1,
}
_WRITING_MODE = re.compile(r"[wax][bt]?")
_WORKING_FOLDER = "./."


@dataclass(frozen=True)
class _Item:
    """A value on the stack. `text` is a literal, with `{}` for the parts that are unknown."""

    holders: frozenset[str] = frozenset()
    text: str | None = None
    name: str = ""
    value: object = None
    is_self: bool = False
    receiver: "_Item | None" = None


def trace_paths(function: types.FunctionType) -> PathUses:
    uses = PathUses(sources={function.__code__.co_filename})
    for code in with_inner_code(function.__code__):
        _Tracer(code, function.__globals__, uses).run()
    return uses


def _literal(text: str) -> _Item:
    return _Item(frozenset({LITERAL + text}), text)


def _merged(items: Iterable[_Item]) -> _Item:
    return _Item(frozenset().union(*(item.holders for item in items)))


def _strings(constant: object) -> Iterable[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, tuple | frozenset):
        for element in constant:
            yield from _strings(element)


class _Tracer:
    def __init__(self, code: types.CodeType, namespace: dict[str, object], uses: PathUses) -> None:
        self._code, self._namespace, self._uses = code, namespace, uses
        self._stack: list[_Item] = []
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
            strings = _merged(map(_literal, _strings(argument)))
            push(replace(strings, text=name if isinstance(argument, str) else None, value=argument))
            if operation == "RETURN_CONST":
                self._give_up()
        elif operation in GLOBAL_LOADS:
            push(_Item(frozenset({name}), name=name, value=self._namespace.get(name)))
        elif operation in LOCAL_LOADS:
            push(_Item(frozenset({variable_holder(self._code, name)}), is_self=name == "self"))
        elif operation in ATTRIBUTE_LOADS:
            push(self._attribute(self._pop(), name))
        elif operation in ("STORE_FAST", "STORE_DEREF"):
            self._flow(self._pop(), variable_holder(self._code, name))
        elif operation == "STORE_ATTR" and self._stack and self._stack[-1].is_self:
            self._flow(self._popped(2)[0], name)
        elif operation == "BINARY_OP":
            push(self._combined(name.rstrip("="), *self._popped(2)))
        elif operation == "BUILD_STRING":
            push(self._concatenated(self._popped(count)))
        elif operation in ("FORMAT_VALUE", "FORMAT_WITH_SPEC"):
            if not isinstance(argument, tuple) or argument[1]:
                self._pop()  # the format specification
        elif operation in ("COMPARE_OP", "CONTAINS_OP", "IS_OP"):
            self._use(self._popped(2), Use.COMPARED)
            push(_Item())
        elif operation in _COLLECTIONS:
            self._use(self._popped(_COLLECTIONS[operation](count)), Use.READ)
            push(_Item())
        elif operation == "KW_NAMES":
            self._keywords = tuple(_strings(argument))
        elif operation in ("CALL", "CALL_KW"):
            if operation == "CALL_KW":
                self._keywords = tuple(_strings(self._pop().value))
            callee, *arguments = self._popped(count + 1)
            push(self._called(callee, arguments))
            self._keywords = ()
        elif operation == "POP_TOP" or operation.startswith("POP_JUMP"):
            self._use([self._pop()], Use.NONE)
            self._give_up()
        elif operation not in ("PUSH_NULL", "TO_BOOL", "FORMAT_SIMPLE", "CONVERT_VALUE"):
            self._give_up()

    def _pop(self) -> _Item:
        return self._stack.pop() if self._stack else _Item()

    def _popped(self, count: int) -> list[_Item]:
        return [self._pop() for _ in range(count)][::-1]

    def _give_up(self) -> None:
        self._use(self._stack, Use.READ)
        self._stack.clear()

    def _use(self, items: Iterable[_Item], use: Use) -> None:
        for item in items:
            for holder in item.holders:
                self._uses.direct[holder] |= use
            if item.receiver is not None:
                self._use([item.receiver], Use.READ)

    def _flow(self, item: _Item, target: str) -> None:
        self._use([item], Use.NONE)
        for holder in item.holders:
            self._uses.flows[holder].add(target)

    def _attribute(self, owner: _Item, name: str) -> _Item:
        if name in ("parent", "parents"):
            return replace(self._parent(owner), name=name)
        value = vars(owner.value).get(name) if isinstance(owner.value, types.ModuleType) else None
        if owner.receiver is not None:
            self._use([owner.receiver], Use.READ)
        return _Item(
            frozenset({name}), name=name, value=value, receiver=replace(owner, receiver=None)
        )

    def _parent(self, item: _Item) -> _Item:
        self._use([item], Use.NONE)
        self._uses.parents |= item.holders
        return _Item(frozenset(map(parent_holder, item.holders)))

    def _combined(self, operator: str, left: _Item, right: _Item) -> _Item:
        if operator == "/":
            return self._joined([left, right])
        if operator == "+":
            return self._concatenated([left, right])
        if operator == "[]" and left.name == "parents" and isinstance(right.value, int):
            for _ in range(right.value):
                left = self._parent(left)
            return left
        if operator == "[]" and isinstance(right.value, str) and right.text is not None:
            self._use([left], Use.READ)
            return _Item(frozenset({right.text}))
        self._use([left, right], Use.NONE)
        return replace(_merged([left, right]), text=left.text if operator == "%" else None)

    def _joined(self, parts: Sequence[_Item]) -> _Item:
        for folder, inside in itertools.pairwise(parts):
            self._use([folder], _join_to(inside.text))
        return parts[-1] if parts else _literal(_WORKING_FOLDER)

    def _concatenated(self, pieces: Sequence[_Item]) -> _Item:
        self._use(pieces, Use.NONE)
        texts = ["{}" if piece.text is None else piece.text for piece in pieces]
        holders = {LITERAL + "".join(texts)}
        for i, piece in enumerate(pieces):
            rest = "".join(texts[i + 1 :])
            variables = _Item(piece.holders - {LITERAL + texts[i]})
            if rest.startswith(("/", "\\")):
                self._use([variables], _join_to(rest))
            else:
                holders |= variables.holders
        return _Item(frozenset(holders), "".join(texts))

    def _called(self, callee: _Item, arguments: list[_Item]) -> _Item:
        name, receiver = callee.name, callee.receiver
        if isinstance(callee.value, types.FunctionType) and is_users_function(callee.value):
            return self._called_function(callee.value.__code__, arguments)
        if receiver is not None and receiver.is_self:
            for key, argument in self._keyed(arguments):
                self._flow(argument, argument_holder(name, key))
            return _Item()
        is_method = receiver is not None and not isinstance(receiver.value, types.ModuleType)
        operands = [receiver, *arguments] if receiver is not None and is_method else arguments
        modes = [a.text for a in arguments if a.text and _WRITING_MODE.fullmatch(a.text)]
        if name == "open" and modes:
            self._use(operands, Use.APPENDED if modes[0][0] == "a" else Use.WRITTEN)
        elif name in _WRITERS:
            self._use(operands, Use.WRITTEN)
        elif name in _PRINTERS or name in _CHECKS:
            self._use(operands, Use.CHECKED if name in _CHECKS else Use.NONE)
        elif name in _JOINS and not (name == "join" and is_method):
            return self._joined(operands)
        elif name in ("glob", "rglob") and is_method and _is_specific_literal(operands[-1]):
            depth = "**/" if name == "rglob" else ""
            return self._joined([operands[0], _literal(f"{depth}{operands[-1].text}")])
        elif name == "dirname" and operands:
            return self._parent(operands[-1])
        elif name == "with_name" and len(operands) == 2:
            return self._joined([self._parent(operands[0]), operands[1]])
        elif name in _CONVERSIONS and operands:
            self._use(operands, Use.NONE)
            return replace(_merged(operands), text=operands[0].text)
        elif name in ("cwd", "getcwd", "home"):
            return _literal("~/" if name == "home" else _WORKING_FOLDER)
        elif name in ("get", "getenv") and arguments and (arguments[0].text or "").isidentifier():
            self._use(operands[: -len(arguments)], Use.READ)
            return _merged([_Item(frozenset({str(arguments[0].text)})), *arguments[1:]])
        else:
            if name in _LISTERS and (not operands or operands[0].text in (".", "*")):
                operands = [_literal(_WORKING_FOLDER)]
            self._use([callee, *operands], Use.READ)
        return _Item()

    def _called_function(self, code: types.CodeType, arguments: list[_Item]) -> _Item:
        named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for key, argument in self._keyed(arguments):
            name = named[key] if isinstance(key, int) and key < code.co_argcount else key
            if isinstance(name, str) and name in named:
                self._flow(argument, variable_holder(code, name))
            else:
                self._use([argument], Use.READ)
        return _Item()

    def _keyed(self, arguments: list[_Item]) -> Iterable[tuple[int | str, _Item]]:
        keys: list[int | str] = [*range(len(arguments) - len(self._keywords)), *self._keywords]
        return zip(keys, arguments, strict=True)


def _is_specific_literal(item: _Item) -> bool:
    return _join_to(item.text) is Use.JOINED_TO_LITERAL


def _join_to(text: str | None) -> Use:
    return Use.JOINED_TO_LITERAL if text and is_specific(text) else Use.JOINED_TO_VARIABLE
