"""A bound on the memory of one pass through the network."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

# Batch normalisation over fewer rows is too noisy.
_LEAST_ROWS = 8


def rows_a_pass(network: nn.Module, images: Tensor, gigabytes: float | None) -> int:
    """Return the number of rows whose layers' outputs fill `gigabytes`, going by `images`."""
    if gigabytes is None:
        return sys.maxsize
    sizes = [images.nbytes]

    def count(layer: nn.Module, inputs: object, output: object) -> None:
        if isinstance(output, Tensor):
            sizes.append(output.nbytes)

    leaves = [layer for layer in network.modules() if not list(layer.children())]
    # A compiled script takes no hooks.
    hooks = [
        layer.register_forward_hook(count)
        for layer in leaves
        if not isinstance(layer, torch.jit.ScriptModule)
    ]
    with torch.no_grad():
        network.eval()(images)
    for hook in hooks:
        hook.remove()
    return max(_LEAST_ROWS, int(gigabytes * 1e9 * len(images) / sum(sizes)))


@contextmanager
def naming_batch_size(batch_size: int, shape: tuple[int, ...]) -> Iterator[None]:
    """Turn an allocator's failure into an error that says what to change."""
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # On a CPU and on Apple's GPUs, torch raises a plain RuntimeError.
        said = any(words in str(error) for words in ("out of memory", "DefaultCPUAllocator"))
        if not (said or isinstance(error, MemoryError | torch.OutOfMemoryError)):
            raise
        raise MemoryError(
            f"Rows of shape {shape} do not fit in memory with batch_size={batch_size}. Lower "
            "batch_size or batch_memory, or pass smaller images."
        ) from error
