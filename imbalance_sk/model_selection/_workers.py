"""Run tasks on whichever joblib backend is active, sending large data to each worker once."""

import itertools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

import joblib
from joblib.parallel import LokyBackend, MultiprocessingBackend, get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from imbalance_sk.model_selection._cores import share_of_cores
from imbalance_sk.model_selection._interrupts import honouring_ctrl_c
from imbalance_sk.model_selection._parcels import Parcel

Tasks = Iterable[tuple[Any, tuple[Any, ...]]]
"""Pairs of a tag and arguments."""
Collect = Callable[[Any, Any], None]


class Workers(ExitStack):
    """Runs tasks one by one in this thread. Subclasses run them elsewhere."""

    n = 1
    lost_data_errors: tuple[type[BaseException], ...] = ()
    """Errors after which it is enough to send the data again."""

    @contextmanager
    def sharing(self, content: Any) -> Iterator[Any]:
        """Yield a small stand-in that tasks receive as `content` itself."""
        yield content

    def run(self, function: Callable[..., Any], tasks: Tasks, collect: Collect) -> None:
        """For each task, call `collect(tag, function(*arguments))`, in any order."""
        for tag, arguments in tasks:
            with honouring_ctrl_c():
                result = function(*arguments)
            collect(tag, result)


def choose_workers(n_jobs: int | None, *, prompt: bool) -> Workers:
    """With `prompt`, tasks are never bundled, so each result comes back as it ends."""
    backend, _ = get_active_backend()
    if type(backend).__name__ == "DaskDistributedBackend" and n_jobs != 1:
        from imbalance_sk.model_selection._dask import DaskWorkers

        return DaskWorkers(backend.client, backend.submit_kwargs)
    n = joblib.effective_n_jobs(n_jobs)
    return Workers() if n == 1 else _JoblibWorkers(n, backend, prompt)


class _JoblibWorkers(Workers):
    def __init__(self, n: int, backend: Any, prompt: bool) -> None:
        super().__init__()
        self.n, self._prompt = n, prompt
        self._processes = isinstance(backend, LokyBackend | MultiprocessingBackend)
        self._streams = backend.supports_return_generator
        # loky limits its workers' threads itself.
        self._n_rivals = None if isinstance(backend, LokyBackend) else n
        self._numbers = itertools.count()

    def __enter__(self) -> Self:
        if self._processes:
            folder = tempfile.TemporaryDirectory(prefix="imbalance_sk-", ignore_cleanup_errors=True)
            self._folder = Path(self.enter_context(folder))
        else:
            # BLAS has one limit for all threads, so each task must find and restore this one.
            self.enter_context(share_of_cores(self.n))
        parallel = Parallel(
            self.n,
            return_as="generator_unordered" if self._streams else "list",
            batch_size=1 if self._prompt else "auto",
            pre_dispatch="3 * n_jobs",
        )
        self._parallel = self.enter_context(parallel)
        return self

    @contextmanager
    def sharing(self, content: Any) -> Iterator[Any]:
        if not self._processes:
            yield content
            return
        parcel = Parcel.write(content, self._folder / str(next(self._numbers)))
        yield parcel
        with suppress(PermissionError):  # Windows keeps a file that a worker has mapped
            parcel.path.unlink()

    def run(self, function: Callable[..., Any], tasks: Tasks, collect: Collect) -> None:
        calls = (delayed(_call)(function, self._n_rivals, tag, *args) for tag, args in tasks)
        if self._streams:
            with closing(self._parallel(calls)) as results:
                for result in results:
                    collect(*result)
            return
        while chunk := list(itertools.islice(calls, self.n if self._prompt else 64 * self.n)):
            for result in self._parallel(chunk):
                collect(*result)


def _call(function: Callable[..., Any], n_rivals: int | None, tag: Any, *args: Any) -> Any:
    opened = [a.open() if isinstance(a, Parcel) else a for a in args]
    with share_of_cores(n_rivals) if n_rivals else nullcontext():
        return tag, function(*opened)
