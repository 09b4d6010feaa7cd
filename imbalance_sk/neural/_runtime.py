"""Device, precision and the process-wide state that a fit touches."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

from imbalance_sk._threads import thread_budget

PRECISIONS = ("auto", "float32", "bfloat16")
_GLOBAL_GENERATOR_LOCK = threading.RLock()
_THREAD_COUNT_LOCK = threading.Lock()
_usual_thread_counts: list[int] = []


def resolve_device(device: Any) -> torch.device:
    present = torch.accelerator.current_accelerator(check_available=True)
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda' or another torch device, got {device!r}."
        ) from None
    if chosen.type != "cpu" and (
        present is None
        or present.type != chosen.type
        or (chosen.index or 0) >= torch.accelerator.device_count()
    ):
        raise ValueError(
            f"device={device!r} is not available on this machine. "
            "Pass device='auto' to use a GPU only where there is one."
        )
    return chosen


def resolve_precision(precision: str, device: torch.device) -> str:
    """Choose bfloat16 only where the processor has it: emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"


def keep_freed_pages() -> None:
    """Free one large untouched block, after which glibc reuses the pages of smaller ones.

    Otherwise each step's maps go back to the system and are faulted in again, which takes up
    to a third of a small network's step.
    """
    torch.empty(31 * 2**20, dtype=torch.uint8)


@contextmanager
def seeded_globally(seed: int, device: torch.device) -> Iterator[None]:
    """Seed torch's global generator for one thread at a time, and restore it afterwards."""
    cpu_only = device.type == "cpu"
    with _GLOBAL_GENERATOR_LOCK, torch.random.fork_rng(devices=[] if cpu_only else None):
        (torch.default_generator if cpu_only else torch).manual_seed(seed)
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
