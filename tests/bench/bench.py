"""What every part of the benchmark is given."""

from dataclasses import dataclass
from pathlib import Path

from cases import Case, Scorer, find_cases
from product import Product
from report import Targets


@dataclass(frozen=True)
class Bench:
    """The product, the data and the settings of one run."""

    product: Product
    scorer: Scorer
    targets: Targets
    data: Path  # holds cases/ and dry/
    generated: Path  # holds tune/, held/, bleed/, and in given/ the peers' scores on data/cases
    scratch: Path
    method: str  # the one that is held to the targets
    methods: list[str]  # those that are compared on the given cases
    repeats: int
    long_minutes: float

    @property
    def given(self) -> list[Case]:
        return find_cases(self.data / "cases")

    def settings(self, n_sources: int, **changes: object) -> dict[str, object]:
        """Return the settings that targets are stated for."""
        return {"sources": n_sources, "reference": "first", "method": self.method} | changes
