"""Case folders, and the scorer that judges an output against one."""

import json
import runpy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from signals import Array, read


@dataclass(frozen=True)
class Case:
    """A folder with mix.flac, refs.flac and case.json."""

    folder: Path
    kind: str
    channels: int
    sources: int
    seconds: float

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def mix(self) -> Path:
        return self.folder / "mix.flac"

    @property
    def refs(self) -> Path:
        return self.folder / "refs.flac"

    @property
    def in_room(self) -> bool:
        return self.kind != "instantaneous"


def find_cases(folder: Path) -> list[Case]:
    """Return the cases directly under `folder`, by name."""
    cases = []
    for path in sorted(folder.glob("*/case.json")):
        facts = json.loads(path.read_text())
        keys = ("kind", "channels", "sources", "seconds")
        cases.append(Case(path.parent, *(facts[key] for key in keys)))
    if not cases:
        raise SystemExit(f"{folder} holds no cases")
    return cases


class Scorer:
    """The functions of score_separation.py, loaded from its path."""

    def __init__(self, path: Path) -> None:
        self._functions = runpy.run_path(str(path))

    def improvement(self, case: Case, output: Array, span: slice = slice(None)) -> dict[str, Any]:
        """Return `sdri`, `si_sdri` and their kin over a span of samples."""
        refs, mix = read(case.refs)[0], read(case.mix)[0]
        if output.shape != refs.shape:
            raise ValueError(f"{case.name}: the output is {output.shape}, not {refs.shape}")
        return dict(self._functions["improvement"](refs[:, span], mix[0, span], output[:, span]))

    def sdri(self, refs: Array, microphone: Array, output: Array) -> float:
        """Return `sdri` for signals of one length."""
        return float(self._functions["improvement"](refs, microphone, output)["sdri"])

    def sdr(self, refs: Array, estimates: Array) -> Array:
        """Return the [reference, estimate] table of SDR in dB."""
        table: Array = self._functions["pairwise"](refs, estimates)[0]
        return table
