"""Wrappers that tell a walk how to treat a part of a value."""

from collections.abc import Mapping
from dataclasses import dataclass

# A string's holder is the name under which the user's code gets at it, or one of these.
UNKNOWN_HOLDER = ""
INSTALLED_PARAMETER = "<parameter>"


class Untraceable(Exception):
    """The value of something that a trial can reach cannot be established."""


@dataclass(frozen=True, slots=True)
class Data:
    """Rows, whose text names files only where a column is made of paths."""

    value: object


@dataclass(frozen=True, slots=True)
class Held:
    """A part whose strings may name files. Those of a bare part never do."""

    value: object
    holder: str = UNKNOWN_HOLDER


@dataclass(frozen=True, slots=True)
class Attributes:
    """Counts as the mapping `values`. Only those with a holder may name files."""

    values: Mapping[str, object]
    holders: Mapping[str, str]


@dataclass(frozen=True, slots=True)
class Output:
    """A part, such as a cache's folder, in which nothing at any depth names an input."""

    value: object


@dataclass(frozen=True, slots=True)
class Detail:
    """A part that counts only beside the user's code, so that other digests keep their value."""

    value: object


@dataclass(frozen=True, slots=True)
class Binding:
    """A variable, attribute or dict entry that the user's code reads by name."""

    owner: object
    name: str
    value: object
