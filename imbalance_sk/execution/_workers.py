"""Where tasks run. This base class runs them one by one in the calling thread."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TypeVar

from imbalance_sk.execution._interrupts import honouring_ctrl_c

Tag = TypeVar("Tag")
Result = TypeVar("Result")
Tasks = Iterable[tuple[Tag, tuple[object, ...]]]
"""Pairs of a tag and arguments."""


class Workers(ExitStack):
    """Runs tasks, and sends large data to each worker once."""

    n = 1
    lost_data_errors: tuple[type[BaseException], ...] = ()
    """Errors after which it is enough to send the data again."""

    @contextmanager
    def sharing(self, content: object) -> Iterator[object]:
        """Yield a small stand-in that tasks receive as `content` itself."""
        yield content

    def run(
        self,
        function: Callable[..., Result],
        tasks: Tasks[Tag],
        collect: Callable[[Tag, Result], None],
    ) -> None:
        """For each task, call `collect(tag, function(*arguments))`, in any order."""
        for tag, arguments in tasks:
            with honouring_ctrl_c():
                result = function(*arguments)
            collect(tag, result)
