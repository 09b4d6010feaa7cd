"""Seeds for the `random_state` parameters inside an estimator."""

import zlib
from collections.abc import Callable
from typing import Any


def seeds_for(
    model: Any, seed: int, replaces: Callable[[str], bool] = lambda name: False
) -> dict[str, int]:
    """Return a value for each `random_state` that is unset, or whose name `replaces` accepts."""
    return {
        # Different names get different seeds, or twin members of an ensemble would be equal.
        name: (seed + zlib.crc32(name.removesuffix("random_state").encode())) % 2**31
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and (value is None or replaces(name))
    }
