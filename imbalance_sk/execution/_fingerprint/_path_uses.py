"""What the user's code does with each string, as far as files are concerned.

Strings are known by their holders: a global, attribute or dict key by its name, a local
variable by its function and name, and a literal by its text.
"""

import enum
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from types import CodeType

LITERAL = "'"
_LOCAL = ":"


class Use(enum.Flag):
    NONE = 0
    READ = enum.auto()  # or handed to anything that might read it
    WRITTEN = enum.auto()
    APPENDED = enum.auto()
    CHECKED = enum.auto()  # for existence
    COMPARED = enum.auto()
    JOINED_TO_LITERAL = enum.auto()
    JOINED_TO_VARIABLE = enum.auto()
    UNSEEN = enum.auto()  # no code reads it by name, so anything might


@dataclass
class PathUses:
    """How holders are used, and to which other holders their strings flow."""

    direct: dict[str, Use] = field(default_factory=lambda: defaultdict(lambda: Use.NONE))
    flows: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    parents: set[str] = field(default_factory=set)
    sources: set[str] = field(default_factory=set)

    @classmethod
    def union(cls, parts: Iterable["PathUses"]) -> "PathUses":
        whole = cls()
        for part in parts:
            for holder, use in part.direct.items():
                whole.direct[holder] |= use
            for holder, targets in part.flows.items():
                whole.flows[holder] |= targets
            whole.parents |= part.parents
            whole.sources |= part.sources
        return whole

    def literals(self) -> list[str]:
        holders = {*self.direct, *self.flows, *self.parents}
        return [holder for holder in holders if holder.startswith(LITERAL)]

    def of(self, holders: Iterable[str]) -> Use:
        use = Use.NONE
        for holder in self._downstream(holders):
            use |= self.direct.get(holder, Use.NONE)
            if holder not in self.direct and holder not in self.flows:
                use |= Use.UNSEEN
        return use

    def parents_of(self, holders: Iterable[str]) -> frozenset[str]:
        """Return the holders of the folder above, where the code climbs to it."""
        return frozenset(map(parent_holder, self._downstream(holders) & self.parents))

    def _downstream(self, holders: Iterable[str]) -> set[str]:
        found, pending = set(), list(holders)
        while pending:
            if (holder := pending.pop()) not in found:
                found.add(holder)
                pending += self.flows.get(holder, ())
        return found


def variable_holder(code: CodeType, name: str) -> str:
    shared = name in code.co_freevars or name in code.co_cellvars
    return f"{'' if shared else code.co_qualname}{_LOCAL}{name}"


def argument_holder(method: str, position_or_name: int | str) -> str:
    return f"self.{method}({position_or_name})"


def parent_holder(holder: str) -> str:
    return f"parent of {holder}"
