"""What operators and calls do with strings that may be paths."""

import itertools
import re
import types
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
_BY_ATTRIBUTE_NAME = {"getattr", "hasattr", "setattr", "__setattr__"}
_LISTERS = {"listdir", "scandir", "walk", "iterdir", "glob", "rglob"}
_WRITING_MODE = re.compile(r"[wax][bt]?")
_WORKING_FOLDER = "./."


@dataclass(frozen=True)
class Item:
    """A value on the stack. `text` is a literal, with `{}` for the parts that are unknown."""

    holders: frozenset[str] = frozenset()
    text: str | None = None
    name: str = ""
    value: object = None
    is_self: bool = False
    receiver: "Item | None" = None


def literal(text: str) -> Item:
    return Item(frozenset({LITERAL + text}), text)


def merged(items: Iterable[Item]) -> Item:
    return Item(frozenset().union(*(item.holders for item in items)))


def without_names(key: Item) -> Item:
    """A word that serves as a dict's key or an attribute's name is no path."""
    names = {LITERAL + text for text in strings_in(key.value) if text.isidentifier()}
    return replace(key, holders=key.holders - names)


def strings_in(constant: object) -> Iterable[str]:
    if isinstance(constant, str):
        yield constant
    elif isinstance(constant, tuple | frozenset):
        for element in constant:
            yield from strings_in(element)


class PathOperations:
    """Each method notes how its operands are used, and returns what stands for the result."""

    def __init__(self, uses: PathUses) -> None:
        self._uses = uses

    def use(self, items: Iterable[Item], use: Use) -> None:
        for item in items:
            for holder in item.holders:
                self._uses.direct[holder] |= use
            if item.receiver is not None:
                self.use([item.receiver], Use.READ)

    def flow(self, item: Item, target: str) -> None:
        self.use([item], Use.NONE)
        for holder in item.holders:
            self._uses.flows[holder].add(target)

    def attribute(self, owner: Item, name: str) -> Item:
        if name in ("parent", "parents"):
            return replace(self._parent(owner), name=name)
        value = vars(owner.value).get(name) if isinstance(owner.value, types.ModuleType) else None
        if owner.receiver is not None:
            self.use([owner.receiver], Use.READ)
        return Item(
            frozenset({name}), name=name, value=value, receiver=replace(owner, receiver=None)
        )

    def _parent(self, item: Item) -> Item:
        self.use([item], Use.NONE)
        self._uses.parents |= item.holders
        return Item(frozenset(map(parent_holder, item.holders)))

    def combined(self, operator: str, left: Item, right: Item) -> Item:
        if operator == "/":
            return self._joined([left, right])
        if operator == "+":
            return self.concatenated([left, right])
        if operator == "[]" and left.name == "parents" and isinstance(right.value, int):
            for _ in range(right.value):
                left = self._parent(left)
            return left
        if operator == "[]" and isinstance(right.value, str) and right.text is not None:
            self.use([left], Use.READ)
            return Item(frozenset({right.text}))
        self.use([left, right], Use.NONE)
        return replace(merged([left, right]), text=left.text if operator == "%" else None)

    def _joined(self, parts: Sequence[Item]) -> Item:
        for folder, inside in itertools.pairwise(parts):
            self.use([folder], _join_to(inside.text))
        return parts[-1] if parts else literal(_WORKING_FOLDER)

    def concatenated(self, pieces: Sequence[Item]) -> Item:
        self.use(pieces, Use.NONE)
        texts = ["{}" if piece.text is None else piece.text for piece in pieces]
        holders = {LITERAL + "".join(texts)}
        for i, piece in enumerate(pieces):
            rest = "".join(texts[i + 1 :])
            variables = Item(piece.holders - {LITERAL + texts[i]})
            if rest.startswith(("/", "\\")):
                self.use([variables], _join_to(rest))
            else:
                holders |= variables.holders
        return Item(frozenset(holders), "".join(texts))

    def called(self, callee: Item, arguments: list[Item], keywords: tuple[str, ...]) -> Item:
        name, receiver = callee.name, callee.receiver
        keys: list[int | str] = [*range(len(arguments) - len(keywords)), *keywords]
        keyed = dict(zip(keys, arguments, strict=True))
        if isinstance(callee.value, types.FunctionType) and is_users_function(callee.value):
            return self._called_function(callee.value.__code__, keyed)
        if receiver is not None and receiver.is_self:
            for key, argument in keyed.items():
                self.flow(argument, argument_holder(name, key))
            return Item()
        is_method = receiver is not None and not isinstance(receiver.value, types.ModuleType)
        operands = [receiver, *arguments] if receiver is not None and is_method else arguments
        modes = [a.text for a in arguments if a.text and _WRITING_MODE.fullmatch(a.text)]
        if name == "open" and modes:
            self.use(operands, Use.APPENDED if modes[0][0] == "a" else Use.WRITTEN)
        elif name in _WRITERS:
            self.use(operands, Use.WRITTEN)
        elif name in _PRINTERS or name in _CHECKS:
            self.use(operands, Use.CHECKED if name in _CHECKS else Use.NONE)
        elif name in _JOINS and not (name == "join" and is_method):
            return self._joined(operands)
        elif name in ("glob", "rglob") and is_method and _is_specific_literal(operands[-1]):
            depth = "**/" if name == "rglob" else ""
            return self._joined([operands[0], literal(f"{depth}{operands[-1].text}")])
        elif name == "dirname" and operands:
            return self._parent(operands[-1])
        elif name == "with_name" and len(operands) == 2:
            return self._joined([self._parent(operands[0]), operands[1]])
        elif name in _CONVERSIONS and operands:
            self.use(operands, Use.NONE)
            return replace(merged(operands), text=operands[0].text)
        elif name in _BY_ATTRIBUTE_NAME and len(arguments) > 1:
            owner, attribute, *rest = arguments
            self.use([owner, without_names(attribute), *rest], Use.READ)
            return Item(frozenset(strings_in(attribute.value)))
        elif name in ("cwd", "getcwd", "home"):
            return literal("~/" if name == "home" else _WORKING_FOLDER)
        elif name in ("get", "getenv") and arguments and (arguments[0].text or "").isidentifier():
            self.use(operands[: -len(arguments)], Use.READ)
            return merged([Item(frozenset({str(arguments[0].text)})), *arguments[1:]])
        else:
            if name in _LISTERS and (not operands or operands[0].text in (".", "*")):
                operands = [literal(_WORKING_FOLDER)]
            self.use([callee, *operands], Use.READ)
        return Item()

    def _called_function(self, code: types.CodeType, keyed: dict[int | str, Item]) -> Item:
        named = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for key, argument in keyed.items():
            name = named[key] if isinstance(key, int) and key < code.co_argcount else key
            if isinstance(name, str) and name in named:
                self.flow(argument, variable_holder(code, name))
            else:
                self.use([argument], Use.READ)
        return Item()


def _is_specific_literal(item: Item) -> bool:
    return _join_to(item.text) is Use.JOINED_TO_LITERAL


def _join_to(text: str | None) -> Use:
    return Use.JOINED_TO_LITERAL if text and is_specific(text) else Use.JOINED_TO_VARIABLE
