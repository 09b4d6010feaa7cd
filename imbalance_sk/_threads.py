"""The share of the cores that a trial may use, for libraries that keep their own thread count."""

from contextvars import ContextVar

thread_budget: ContextVar[int | None] = ContextVar("thread_budget", default=None)
