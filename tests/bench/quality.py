"""How well the product separates, beside the best peer on each case."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np

from bench import Bench
from cases import Case, find_cases
from report import print_table
from signals import read, write

WITHOUT_DELAY_TARGETS = {"amuse": 39, "sobi": 45, "ica": 51, "auto": 51}  # mean sdri, dB
MAX_SI_SDR_GAP = 1.5  # dB; a wider gap means that the output is filtered or delayed


@dataclass(frozen=True)
class Result:
    """One method's scores on one case. Without a peer's score, `peer` and `lead` are NaN."""

    case: Case
    sdri: float
    si_sdri: float
    peer: float
    peer_name: str
    warning: str

    @property
    def lead(self) -> float:
        return self.sdri - self.peer


def best_peer(path: Path) -> tuple[float, str]:
    """Return the best score in a peers.json, and whose it is."""
    if not path.exists():
        return math.nan, "not measured"
    scores = json.loads(path.read_text())
    if scores["best"] is None:
        return 0.0, "all failed"  # which leaves their user with the raw microphone
    return scores["best"], scores["best_name"] + ("*" if scores["skipped"] else "")


def separate(bench: Bench, case: Case, method: str, group: str) -> Result:
    """Run the command on a case and score it."""
    output = bench.scratch / "output.wav"
    usage = bench.product.command(case.mix, output, **bench.settings(case.sources, method=method))
    scores = bench.scorer.improvement(case, read(output)[0])
    peer = best_peer(bench.generated / group / case.name / "peers.json")
    warnings = [line for line in usage.stderr.splitlines() if not line.startswith("effcode: wrote")]
    return Result(case, scores["sdri"], scores["si_sdri"], *peer, " ".join(warnings))


def check_gap(bench: Bench, what: str, results: list[Result]) -> None:
    """Hold the mean SI-SDR near the mean SDR."""
    gap = fmean(r.sdri - r.si_sdri for r in results)
    bench.targets.check(f"{what}: sdri less si_sdri, dB", gap, "at most", MAX_SI_SDR_GAP)


def check_worst_lead(bench: Bench, what: str, results: list[Result], goal: float) -> None:
    """Hold every case near its peer. A missing peer gives NaN, which meets no target."""
    worst = float(np.min([r.lead for r in results]))
    bench.targets.check(f"{what}: worst lead over the peer, dB", worst, "at least", goal)


def compare_methods(bench: Bench, title: str, cases: list[Case]) -> dict[str, list[Result]]:
    """Print every method's scores on some of the given cases."""
    results = {m: [separate(bench, case, m, "given") for case in cases] for m in bench.methods}

    def cell(some: list[Result]) -> str:
        return f"{fmean(r.sdri for r in some):.1f} ({fmean(r.si_sdri for r in some):.1f})"

    rows: list[list[object]] = [
        [row[0].case.name, *(cell([r]) for r in row), f"{row[0].peer:.1f} {row[0].peer_name}"]
        for row in zip(*results.values())
    ]
    peer_mean = fmean(r.peer for r in results[bench.methods[0]])
    rows.append(["**mean**", *map(cell, results.values()), f"{peer_mean:.1f}"])
    print_table(f"{title}: sdri (si_sdri), dB", ["Case", *results, "Best peer"], rows)
    return results


def given(bench: Bench) -> None:
    """Every method on the given cases."""
    without_delay = [case for case in bench.given if not case.in_room]
    for method, results in compare_methods(bench, "Mixes without delay", without_delay).items():
        if goal := WITHOUT_DELAY_TARGETS.get(method):
            what = f"Without delay, `{method}`"
            mean = fmean(r.sdri for r in results)
            bench.targets.check(f"{what}: mean sdri, dB", mean, "at least", goal)
            check_gap(bench, what, results)

    in_rooms = compare_methods(bench, "Rooms", [case for case in bench.given if case.in_room])
    if results := in_rooms.get(bench.method, []):
        what = f"Rooms, `{bench.method}`"
        mean = fmean(r.sdri for r in results)
        bench.targets.check(f"{what}: mean sdri, dB", mean, "at least", 14.5)
        check_worst_lead(bench, what, results, -1)
        check_gap(bench, what, results)


def generated(bench: Bench, half: str) -> None:
    """One half of the generated cases, worst first."""
    results = [separate(bench, c, bench.method, half) for c in find_cases(bench.generated / half)]
    results.sort(key=lambda r: math.inf if math.isnan(r.lead) else r.lead)
    figures = [(r.sdri, r.si_sdri, r.peer, r.lead) for r in results]
    rows: list[list[object]] = [
        [r.case.name, f"{r.case.channels}x{r.case.sources}", *row, r.peer_name, r.warning]
        for r, row in zip(results, figures)
    ]
    rows.append(["**mean**", "", *map(fmean, zip(*figures)), "", ""])
    header = ["Case", "Mics x sources", "sdri", "si_sdri", "Best peer", "Lead", "Peer", "Warning"]
    print_table(f"Generated cases, {half} half, dB", header, rows)
    if any(r.peer_name.endswith("*") for r in results):
        print("\\* The peers were scored with `--quick`.\n")

    what = f"Generated, {half} half"
    lead = fmean(r.lead for r in results)
    bench.targets.check(f"{what}: mean lead over the peer, dB", lead, "at least", 3)
    check_worst_lead(bench, what, results, -2)
    check_gap(bench, what, results)


def bleed(bench: Bench) -> None:
    """A microphone per talker: each output against that talker at that microphone."""
    output, rows, gains, n_disordered = bench.scratch / "output.wav", [], [], 0
    for case in find_cases(bench.generated / "bleed"):
        bench.product.command(case.mix, output, **bench.settings(case.sources, reference="auto"))
        refs = read(case.refs)[0]
        raw = bench.scorer.sdr(refs, read(case.mix)[0]).diagonal()
        clean = bench.scorer.sdr(refs, read(output)[0])
        order, gain = clean.argmax(axis=1).tolist(), clean.diagonal() - raw
        n_disordered += order != list(range(case.sources))
        gains.append(gain.mean())
        rows.append([case.name, raw.mean(), clean.diagonal().mean(), gains[-1], gain.min(), order])
    header = ["Case", "Raw SDR", "Output SDR", "Gain", "Least gain", "Track of each talker"]
    print_table("A microphone per talker, dB", header, rows)
    bench.targets.check("Bleed: mean gain over the raw track, dB", fmean(gains), "at least", 10)
    bench.targets.check("Bleed: cases with tracks out of order", n_disordered, "at most", 0)


def agreement(bench: Bench) -> None:
    """The element against the command, both in floats so that rounding hides nothing."""
    source, first, second = (bench.scratch / f"{name}.wav" for name in ("mix", "first", "second"))
    rows, n_differing = [], 0
    for case in bench.given:
        write(source, *read(case.mix), "FLOAT")
        differences = []
        for method in bench.methods:
            settings = bench.settings(case.sources, method=method)
            bench.product.command(source, first, format="f32", **settings)
            bench.product.element(source, second, **settings)
            a, b = read(first)[0], read(second)[0]
            differences.append(np.abs(a - b).max() if a.shape == b.shape else math.inf)
        n_differing += int(np.count_nonzero(differences))
        rows.append([case.name, *(f"{difference:.2g}" for difference in differences)])
    print_table("Element against command: largest difference", ["Case", *bench.methods], rows)
    bench.targets.check("Runs in which element and command differ", n_differing, "at most", 0)
