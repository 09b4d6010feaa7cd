"""What networks really ran on: the device, the precision and torch's number of threads.

A network notes these facts where it runs, which may be a worker on another machine.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_AND = " and "
_noted: ContextVar[dict[str, str] | None] = ContextVar("noted_runtime", default=None)


@contextmanager
def noting_runtime() -> Iterator[dict[str, str]]:
    """Yield a dict that this thread's networks fill in. It stays empty if none runs."""
    noted: dict[str, str] = {}
    token = _noted.set(noted)
    try:
        yield noted
    finally:
        _noted.reset(token)


def note_runtime(facts: Mapping[str, str]) -> None:
    """Add to the facts being noted. Networks that differ give a value such as "cpu and cuda"."""
    noted = _noted.get()
    if noted is None:
        return
    for name, value in facts.items():
        earlier = noted.get(name, value)
        distinct = {*earlier.split(_AND), *value.split(_AND)}
        noted[name] = _AND.join(sorted(distinct))
