"""Keep tasks that run side by side from starting more threads than there are cores."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager

import joblib
from threadpoolctl import ThreadpoolController

from imbalance_sk._threads import thread_budget


@functools.cache
def _thread_pools() -> tuple[ThreadpoolController, int]:
    return ThreadpoolController(), joblib.cpu_count()


@contextmanager
def share_of_cores(n_tasks: int) -> Iterator[None]:
    pools, n_cores = _thread_pools()
    budget = max(1, n_cores // n_tasks)
    greedy = [pool.filepath for pool in pools.lib_controllers if pool.num_threads > budget]
    token = thread_budget.set(budget)
    try:
        with pools.select(filepath=greedy).limit(limits=budget):
            yield
    finally:
        thread_budget.reset(token)
