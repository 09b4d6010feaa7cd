"""Which device a fit uses, and in what precision."""

import math
import multiprocessing
import re
import threading

import torch

from imbalance_sk._runtime import note_runtime
from imbalance_sk._threads import seat, thread_budget

PRECISIONS = ("auto", "float32", "bfloat16")
# For devices that do not report their free memory.
_BYTES_ALLOWED = 2**31


def resolve_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        present = torch.accelerator.current_accelerator(check_available=True)
        return torch.device("cpu") if present is None else torch.device(present.type, _own_gpu())
    try:
        chosen = torch.device(device)
    except (RuntimeError, TypeError):
        raise ValueError(
            f"device must be 'auto', 'cpu', 'cuda' or another torch device, got {device!r}."
        ) from None
    if not is_present(chosen):
        raise ValueError(
            f"device={device!r} is not available on this machine. "
            "Pass device='auto' to use a GPU only where there is one."
        )
    return chosen


def is_present(device: torch.device) -> bool:
    if device.type == "cpu":
        return True
    present = torch.accelerator.current_accelerator(check_available=True)
    return (
        present is not None
        and present.type == device.type
        and (device.index or 0) < torch.accelerator.device_count()
    )


def _own_gpu() -> int:
    """Deal the GPUs out to the workers of this machine."""
    number = _worker_number()
    if number is None:
        return torch.accelerator.current_device_index()
    return number % torch.accelerator.device_count()


def _worker_number() -> int | None:
    if seat.get() is not None:
        return seat.get()
    # joblib's pools number their workers from 1, in the names of the threads or processes.
    in_thread_pool = thread_budget.get() is not None and multiprocessing.parent_process() is None
    worker = threading.current_thread() if in_thread_pool else multiprocessing.current_process()
    match = re.search(r"-(\d+)", worker.name)
    return int(match[1]) - 1 if match else None


def bytes_for_data(device: torch.device) -> float:
    """Return the size of the largest data set that may stay on the device."""
    if device.type == "cpu":
        return math.inf  # a tensor shares the array's memory
    if device.type != "cuda":
        return _BYTES_ALLOWED
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return free_bytes / 2  # the other half is for the network


def resolve_precision(precision: str, device: torch.device) -> str:
    """Choose bfloat16 only where the processor has it: emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bfloat16" if features.get("avx512_bf16") or features.get("amx_bf16") else "float32"


def note_hardware(device: torch.device, precision: str) -> None:
    """Tell the trial in progress what a network is running on, since each fact moves results."""
    threads = str(torch.get_num_threads())
    note_runtime({"device": device.type, "precision": precision, "torch threads": threads})
