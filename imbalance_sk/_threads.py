"""Limits on threads, and a trial's share of its machine for libraries that choose their own."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from threadpoolctl import ThreadpoolController

thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
"""The number of threads that the trial may use."""
seat: ContextVar[int | None] = ContextVar("seat", default=None)
"""On a cluster, a number from 0 that tells apart the trials running on one machine."""


@functools.cache
def _blas_pools() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For many short matrix calls, at each of which threads would wait longer than they work."""
    with _blas_pools().limit(limits=1):
        yield
