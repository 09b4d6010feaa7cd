"""A trial's share of its machine, for libraries that choose their own threads and devices."""

from contextvars import ContextVar

thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
"""The number of threads that the trial may use."""
seat: ContextVar[int | None] = ContextVar("seat", default=None)
"""On a cluster, a number from 0 that tells apart the trials running on one machine."""
