"""Errors and warnings that callers may want to catch or filter."""


class DivergenceError(ArithmeticError):
    """Training produced a loss or an output that is not finite."""


class JournalError(OSError):
    """A journal, or a file of predictions, cannot be opened, read or written."""


class AnovaWarning(UserWarning):
    """Part of an analysis cannot be computed, or rests on less data than was given."""


class BaselineWarning(UserWarning):
    """The best candidate is no better than a guess that ignores the features."""


class JournalWarning(UserWarning):
    """A journal's trials are in doubt, or some of its files are missing or damaged."""


class SamplingWarning(UserWarning):
    """A sampler could not reach the requested ratio."""


class StudyError(ValueError, TypeError):
    """No candidate finished. The cause is usually a ValueError or a TypeError, so it is both."""
