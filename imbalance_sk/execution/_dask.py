"""Tasks on the Dask cluster of joblib's backend.

They go to its client directly. Whenever a cluster is down to one thread, as after a worker's
death, `joblib.Parallel` would run all of them in the calling process instead.
"""

import itertools
import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from urllib.parse import urlsplit

from distributed import Client, Future, as_completed, get_worker, worker_client
from distributed.comm import CommClosedError
from sklearn import config_context, get_config

from imbalance_sk._threads import seat
from imbalance_sk.execution._cores import share_of_cores
from imbalance_sk.execution._workers import Result, Tag, Tasks, Workers

_SECONDS_TO_FIND_A_WORKER = 600
# Enough that no thread waits for its next task, and few enough to cancel at once.
_QUEUED_TASKS_A_THREAD = 3
# A cluster may grow or shrink during a study, but asking its size takes a round trip.
_TASKS_BETWEEN_COUNTS = 16
# In a worker's process: by worker, the number given to each of its threads.
_thread_numbers: defaultdict[str, dict[int, int]] = defaultdict(dict)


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
        self._threads_by_worker = self._client.nthreads()
        self.n = max(1, sum(self._threads_by_worker.values()))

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
            room = max(0, _QUEUED_TASKS_A_THREAD * self.n - len(tags))
            for tag, arguments in itertools.islice(waiting, room):
                future = self._client.submit(
                    _call,
                    function,
                    self._threads_by_worker,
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
                if i % _TASKS_BETWEEN_COUNTS == 0:
                    self._count_threads()
                top_up()
        finally:
            self._client.cancel(list(tags))


def _call(
    function: Callable[..., Result],
    threads_by_worker: Mapping[str, int],
    config: dict[str, object],
    *args: object,
) -> Result:
    worker = get_worker()
    # This worker may have joined since the client last counted.
    cluster = {**threads_by_worker, worker.address: worker.state.nthreads}
    host = urlsplit(worker.address).hostname
    neighbours = sorted(address for address in cluster if urlsplit(address).hostname == host)
    n_rivals = sum(cluster[address] for address in neighbours)
    token = seat.set(_seat_of(worker.address, neighbours))
    try:
        with config_context(**config), share_of_cores(n_rivals):
            return function(*args)
    finally:
        seat.reset(token)


def _seat_of(address: str, neighbours: list[str]) -> int:
    """Number a machine's threads: first one of each worker, then a second of each, and so on."""
    numbers = _thread_numbers[address]
    thread = numbers.setdefault(threading.get_ident(), len(numbers))
    return thread * len(neighbours) + neighbours.index(address)
