"""Make workers run the code that the keys describe.

A script's code reaches workers by value. A module's is imported there, and may differ: the file
was edited, the script set one of its variables, or a Dask worker imported it long ago. So each
worker compares what the study reaches of such modules, takes over what differs, or else stops.
"""

import functools
import importlib
import pickle
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple, Self

import cloudpickle

from imbalance_sk.execution._fingerprint import Definition, Files, Fingerprinter, Variable

_THIS_PROCESS = uuid.uuid4().hex


class _Member(NamedTuple):
    """A module's variable, or a member of its class, as the calling process has it."""

    module: str
    classes: tuple[str, ...]
    name: str
    digest: str
    pickled: bytes | None

    def owner(self) -> Any:
        return _follow(importlib.import_module(self.module), self.classes)

    def differs(self, fingerprinter: Fingerprinter) -> bool:
        try:
            variable = Variable(self.owner(), self.name, vars(self.owner())[self.name])
        except (KeyError, TypeError):
            return True
        return fingerprinter.digest_code(variable, with_variables=False) != self.digest

    def take_over(self) -> bool:
        """Tell whether it is sure to have arrived. Anything callable may have come by name only."""
        if self.pickled is None:
            return False
        with suppress(Exception):  # it needs code that is not here, or does not fit what is
            owner, sent = self.owner(), pickle.loads(self.pickled)
            if not isinstance(sent, _Body):
                setattr(owner, self.name, sent)
                return not callable(sent)
            if self.name not in vars(owner):
                setattr(owner, self.name, FunctionType(sent.code, vars(sys.modules[self.module])))
            # In place, since other modules and classes may hold the same function.
            function = vars(owner)[self.name]
            function.__code__, function.__defaults__, function.__kwdefaults__ = sent
        return False


class _Body(NamedTuple):
    """A function without its globals, which stay those of its module."""

    code: CodeType
    defaults: tuple[object, ...] | None
    keyword_defaults: dict[str, object] | None


@dataclass(frozen=True)
class OwnCode:
    """What a study reaches of the user's modules."""

    members: tuple[_Member, ...] = ()
    process: str = _THIS_PROCESS

    @classmethod
    def of(cls, fingerprinter: Fingerprinter) -> Self:
        members = {}
        for module, classes, variable in _importable(fingerprinter.definitions):
            if (place := (module.__name__, classes, variable.name)) not in members:
                digest = fingerprinter.digest_code(variable, with_variables=False)
                members[place] = _Member(*place, digest, _pickled(variable, module))
        return cls(tuple(members.values()))

    def make_sure(self) -> None:
        """Raise unless this process has the same code, or can be given it."""
        if not self._unmatched:
            return
        module, classes, name, *_ = self._unmatched[0]
        raise RuntimeError(
            f"The workers have another {'.'.join([module, *classes, name])} than this process, and "
            "it cannot be sent to them. If you edited that module, reload it here and restart any "
            "Dask workers. Otherwise pass n_jobs=1."
        )

    @functools.cached_property
    def _unmatched(self) -> list[_Member]:
        """Take over what differs in this process, once, and return what still does."""
        if not self.members or self.process == _THIS_PROCESS:
            return []
        before, after = Fingerprinter(Files((), {})), Fingerprinter(Files((), {}))
        differing = [member for member in self.members if member.differs(before)]
        doubtful = [member for member in differing if not member.take_over()]
        return [member for member in doubtful if member.differs(after)]


def _importable(
    definitions: Iterable[Definition],
) -> Iterator[tuple[ModuleType, tuple[str, ...], Variable]]:
    """Yield the variables that a worker gets by importing, each with its module and classes."""
    for definition in definitions:
        subject = definition.owner if isinstance(definition, Variable) else definition
        if isinstance(subject, ModuleType):
            module, path = subject, []
        elif isinstance(subject, type | FunctionType) and subject.__module__ in sys.modules:
            module, path = sys.modules[subject.__module__], subject.__qualname__.split(".")
        else:
            continue
        if module.__name__ == "__main__" or getattr(module, "__spec__", None) is None:
            continue
        if isinstance(definition, Variable):
            if _follow(module, path) is subject:
                yield module, tuple(path), definition
        elif len(path) == 1 and path[0] in vars(module):
            yield module, (), Variable(module, path[0], vars(module)[path[0]])


def _follow(owner: object, names: Iterable[str]) -> Any:
    for name in names:
        owner = getattr(owner, name, None)
    return owner


def _pickled(variable: Variable, module: ModuleType) -> bytes | None:
    value = variable.value
    if isinstance(value, FunctionType) and value.__globals__ is vars(module):
        value = _Body(value.__code__, value.__defaults__, value.__kwdefaults__)
    try:
        return cloudpickle.dumps(value)
    except Exception:  # then the worker's own must be equal
        return None
