"""How a study's trials were chosen, as far as that bears on their analysis."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scheme:
    """The traits of a schedule, or of an importer.

    Attributes
    ----------
    name : str
        As reports and journals give it.
    is_complete : bool
        Whether every candidate was to run on every split and seed.
    is_imported : bool
        Whether another tool chose the runs, so that a candidate's repeats say nothing of its merit.
    has_blocks : bool
        Whether it is known which runs share a split or a seed.
    """

    name: str
    is_complete: bool = False
    is_imported: bool = False
    has_blocks: bool = True

    @property
    def is_budgeted(self) -> bool:
        """Whether a schedule left trials out on purpose, which the summary then reports."""
        return not (self.is_complete or self.is_imported)


# For the importers, and for journals that hold only a scheme's name. A schedule makes its own.
SCHEMES = {
    "full": Scheme("full", is_complete=True),
    "fractional": Scheme("fractional", is_complete=True),
    "listed": Scheme("listed", is_complete=True),
    "budget": Scheme("budget"),
    "imported": Scheme("imported", is_imported=True),
    "unblocked": Scheme("imported", is_imported=True, has_blocks=False),
}
