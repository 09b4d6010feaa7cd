"""The process-wide state that a fit touches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from imbalance_sk._threads import thread_budget

# glibc raises its limit for reuse to the size of a freed block, but only below 32 MB.
_LARGEST_REUSED_BLOCK = 31 * 2**20
_GLOBAL_GENERATOR_LOCK = threading.RLock()
_THREAD_COUNT_LOCK = threading.Lock()
_usual_thread_counts: list[int] = []


def keep_freed_pages() -> None:
    """Free one large untouched block, after which glibc reuses the pages of smaller ones.

    Otherwise each step's maps go back to the system and are faulted in again, which takes up
    to a third of a small network's step.
    """
    torch.empty(_LARGEST_REUSED_BLOCK, dtype=torch.uint8)


@contextmanager
def seeded_globally(seed: int, device: torch.device) -> Iterator[None]:
    """Seed the global generators of the CPU and of `device` for one thread at a time."""
    gpus = [] if device.type == "cpu" else [device]
    with _GLOBAL_GENERATOR_LOCK, torch.random.fork_rng(gpus, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        for gpu in gpus:
            state = torch.Generator(gpu).manual_seed(seed).get_state()
            torch.get_device_module(gpu).set_rng_state(state, gpu)
        yield


@contextmanager
def within_thread_budget() -> Iterator[None]:
    """Keep torch to this trial's share of the cores, where trials run in threads."""
    if (budget := thread_budget.get()) is None:
        yield
        return
    with _THREAD_COUNT_LOCK:
        # A new thread inherits the count that was set last, which may be a neighbour's limit.
        usual = max([torch.get_num_threads(), *_usual_thread_counts])
        _usual_thread_counts.append(usual)
        torch.set_num_threads(min(usual, budget))
    try:
        yield
    finally:
        with _THREAD_COUNT_LOCK:
            torch.set_num_threads(_usual_thread_counts.pop())
