"""Tasks on joblib's threads or processes."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from typing import Self

from joblib.parallel import LokyBackend, MultiprocessingBackend, ParallelBackendBase
from sklearn.utils.parallel import Parallel, delayed

from imbalance_sk.execution._cores import share_of_cores
from imbalance_sk.execution._parcels import Parcel, parcel_of
from imbalance_sk.execution._workers import Result, Tag, Tasks, Workers


class JoblibWorkers(Workers):
    """With `prompt`, tasks are never bundled, so each result comes back as it ends."""

    def __init__(self, n: int, backend: ParallelBackendBase, prompt: bool) -> None:
        super().__init__()
        self.n, self._prompt = n, prompt
        self._processes = isinstance(backend, LokyBackend | MultiprocessingBackend)
        self._streams = backend.supports_return_generator
        # loky limits its workers' threads itself.
        self._n_rivals = None if isinstance(backend, LokyBackend) else n

    def __enter__(self) -> Self:
        if not self._processes:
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
    def sharing(self, content: object) -> Iterator[object]:
        if not self._processes:
            yield content
            return
        with parcel_of(content) as parcel:
            yield parcel

    def run(
        self,
        function: Callable[..., Result],
        tasks: Tasks[Tag],
        collect: Callable[[Tag, Result], None],
    ) -> None:
        calls = (delayed(_call)(function, self._n_rivals, tag, *args) for tag, args in tasks)
        if self._streams:
            with closing(self._parallel(calls)) as results:
                for result in results:
                    collect(*result)
            return
        while chunk := list(itertools.islice(calls, self.n if self._prompt else 64 * self.n)):
            for result in self._parallel(chunk):
                collect(*result)


def _call(
    function: Callable[..., Result], n_rivals: int | None, tag: Tag, *args: object
) -> tuple[Tag, Result]:
    opened = [a.open() if isinstance(a, Parcel) else a for a in args]
    with share_of_cores(n_rivals) if n_rivals else nullcontext():
        return tag, function(*opened)
