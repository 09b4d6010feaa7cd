"""The workers of whichever joblib backend is active."""

import joblib
from joblib.parallel import get_active_backend

from imbalance_sk.execution._joblib import JoblibWorkers
from imbalance_sk.execution._workers import Workers


def choose_workers(n_jobs: int | None, *, prompt: bool) -> Workers:
    backend, _ = get_active_backend()
    # joblib exports neither its Dask backend nor that backend's client.
    if type(backend).__name__ == "DaskDistributedBackend" and n_jobs != 1:
        from imbalance_sk.execution._dask import DaskWorkers

        return DaskWorkers(backend.client, backend.submit_kwargs)
    n = joblib.effective_n_jobs(n_jobs)
    return Workers() if n == 1 else JoblibWorkers(n, backend, prompt)
