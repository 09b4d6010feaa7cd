"""Tasks on the Dask cluster of joblib's backend.

They go to its client directly. Whenever a cluster is down to one thread, as after a worker's
death, `joblib.Parallel` would run all of them in the calling process instead.
"""

import itertools
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from urllib.parse import urlsplit

from distributed import Client, Future, as_completed, get_worker, worker_client
from distributed.comm import CommClosedError
from sklearn import config_context, get_config

from imbalance_sk.execution._cores import share_of_cores
from imbalance_sk.execution._workers import Result, Tag, Tasks, Workers

_SECONDS_TO_FIND_A_WORKER = 600


class DaskWorkers(Workers):
    lost_data_errors = (CancelledError, CommClosedError, TimeoutError)

    def __init__(self, client: Client, submit_options: dict[str, object]) -> None:
        super().__init__()
        self._client, self._submit_options = client, submit_options
        try:
            get_worker()
        except ValueError:
            pass
        else:  # a nested search gives up its thread, or it could wait for itself
            self._client = self.enter_context(worker_client())
        self._client.wait_for_workers(1, _SECONDS_TO_FIND_A_WORKER)
        self._count_threads()

    def _count_threads(self) -> None:
        by_machine: Counter[str | None] = Counter()
        for address, n_threads in self._client.nthreads().items():
            by_machine[urlsplit(address).hostname] += n_threads
        self.n, self._n_rivals = max(1, by_machine.total()), max(by_machine.values(), default=1)

    @contextmanager
    def sharing(self, content: object) -> Iterator[object]:
        # A copy on every worker lets any of them take a task, and outlives the death of some.
        [future] = self._client.scatter([content], broadcast=True, hash=False)
        try:
            yield future
        finally:
            future.release()

    def run(
        self,
        function: Callable[..., Result],
        tasks: Tasks[Tag],
        collect: Callable[[Tag, Result], None],
    ) -> None:
        tags: dict[Future, Tag] = {}
        waiting, done = iter(tasks), as_completed(loop=self._client.loop)

        def top_up() -> None:
            for tag, arguments in itertools.islice(waiting, max(0, 3 * self.n - len(tags))):
                future = self._client.submit(
                    _call,
                    function,
                    self._n_rivals,
                    get_config(),
                    *arguments,
                    key=f"{function.__name__}-{uuid.uuid4().hex}",
                    **self._submit_options,
                )
                tags[future] = tag
                done.add(future)

        try:
            top_up()
            for i, future in enumerate(done):
                collect(tags.pop(future), future.result())
                if i % 16 == 0:  # the cluster may have grown
                    self._count_threads()
                top_up()
        finally:
            self._client.cancel(list(tags))


def _call(
    function: Callable[..., Result], n_rivals: int, config: dict[str, object], *args: object
) -> Result:
    with config_context(**config), share_of_cores(n_rivals):
        return function(*args)
