"""The workers of whichever joblib backend is active."""

import joblib
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, ParallelBackendBase, get_active_backend

from imbalance_sk.execution._fingerprint import Fingerprinter
from imbalance_sk.execution._joblib import JoblibWorkers
from imbalance_sk.execution._own_code import WorkersWithOwnCode
from imbalance_sk.execution._workers import Workers


def choose_workers(n_jobs: int | None, *, prompt: bool, keyed_by: Fingerprinter | None) -> Workers:
    """`keyed_by` holds the user's code as a journal's keys describe it."""
    backend, _ = get_active_backend()
    workers = _workers_of(backend, n_jobs, prompt)
    if keyed_by is None or not keyed_by.definitions or type(workers) is Workers:
        return workers
    if isinstance(backend, LokyBackend):
        # Processes left by an earlier call have its modules, caches and environment variables.
        get_reusable_executor(reuse=True).shutdown()
    return WorkersWithOwnCode(workers, keyed_by)


def _workers_of(backend: ParallelBackendBase, n_jobs: int | None, prompt: bool) -> Workers:
    # joblib exports neither its Dask backend nor that backend's client.
    if type(backend).__name__ == "DaskDistributedBackend" and n_jobs != 1:
        from imbalance_sk.execution._dask import DaskWorkers

        return DaskWorkers(backend.client, backend.submit_kwargs)
    n = joblib.effective_n_jobs(n_jobs)
    return Workers() if n == 1 else JoblibWorkers(n, backend, prompt)
