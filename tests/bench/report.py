"""Markdown tables, and the tally of targets."""

import operator
from collections.abc import Sequence
from typing import Literal

RELATIONS = {"at least": operator.ge, "at most": operator.le, "over": operator.gt}


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print a table under a heading, with floats to two decimals."""
    print(f"## {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cell.replace("|", "\\|") for cell in cells), "|")
    print(flush=True)


class Targets:
    """Measured figures beside what they should be."""

    def __init__(self) -> None:
        self._rows: list[tuple[str, float, str, str]] = []
        self.all_met = True

    def check(
        self, what: str, value: float, relation: Literal["at least", "at most", "over"], goal: float
    ) -> None:
        """Note one figure."""
        met = bool(RELATIONS[relation](value, goal))
        self.all_met &= met
        self._rows.append((what, value, f"{relation} {goal:g}", "met" if met else "**missed**"))

    def print(self) -> None:
        """Print all that were noted."""
        print_table("Targets", ["What", "Measured", "Target", "Result"], self._rows)
