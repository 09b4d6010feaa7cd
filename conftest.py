import os

import pytest

# Tests run in two processes, and their networks are too small to gain from threads.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture(autouse=True)
def seeded():
    """`random_state=None` follows numpy's global seed, so this makes every test repeat."""
    import numpy as np  # only after the thread count is set

    np.random.seed(0)  # noqa: NPY002
