"""The workers of whichever joblib backend is active."""

import joblib
from joblib.externals.loky import get_reusable_executor
from joblib.parallel import LokyBackend, get_active_backend

from imbalance_sk.execution._joblib import JoblibWorkers
from imbalance_sk.execution._workers import Workers


def choose_workers(n_jobs: int | None, *, prompt: bool, fresh: bool) -> Workers:
    """With `fresh`, this machine's processes are started anew."""
    backend, _ = get_active_backend()
    # joblib exports neither its Dask backend nor that backend's client.
    if type(backend).__name__ == "DaskDistributedBackend" and n_jobs != 1:
        from imbalance_sk.execution._dask import DaskWorkers

        return DaskWorkers(backend.client, backend.submit_kwargs)
    n = joblib.effective_n_jobs(n_jobs)
    if n == 1:
        return Workers()
    if fresh and isinstance(backend, LokyBackend):
        # Processes left by an earlier call have its modules, caches and environment variables.
        get_reusable_executor(reuse=True).shutdown()
    return JoblibWorkers(n, backend, prompt)
