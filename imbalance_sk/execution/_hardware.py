"""The processor and the threads that a trial gets, since both change how its sums are rounded."""

import functools
import platform

from threadpoolctl import LibController, ThreadpoolController


@functools.cache
def _processor_and_pools() -> tuple[str, list[LibController]]:
    pools = ThreadpoolController().lib_controllers
    # BLAS names the family of processors for which it has chosen its routines.
    families = {str(pool.architecture) for pool in pools if hasattr(pool, "architecture")}
    return " ".join([platform.machine(), *sorted(families)]), pools


def hardware() -> dict[str, str]:
    processor, pools = _processor_and_pools()
    by_count = sorted((pool.num_threads, pool.user_api) for pool in pools)
    return {"processor": processor} | {f"{api} threads": str(count) for count, api in by_count}
