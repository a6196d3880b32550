"""Short latencies, through the element: how well it separates, and what a live source costs."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bench import Bench
from cases import Case, find_cases
from meeting import Meeting
from report import print_table
from signals import Array, read

LATENCIES = (32, 8)  # ms; the targets are stated for the first
SETTLED_SECONDS = 4  # the span that is scored before a talker's jump, and as long after it
TIMED_SECONDS = 60
TIMED_RATE = 48000


@dataclass(frozen=True)
class Result:
    """One case at one latency, in dB."""

    whole: float
    second_half: float
    si_second_half: float


def separate(bench: Bench, case: Case, latency: int) -> Array:
    """Return the element's output. A file gives what a live user gets if the machine keeps up."""
    output = bench.scratch / "output.wav"
    bench.product.element(case.mix, output, **bench.settings(case.sources, latency=latency))
    return read(output)[0]


def score(bench: Bench, case: Case, latency: int) -> Result:
    """Run a case, and score the whole of it and its second half."""
    output = separate(bench, case, latency)
    whole = bench.scorer.improvement(case, output)
    half = bench.scorer.improvement(case, output, slice(output.shape[1] // 2, None))
    return Result(whole["sdri"], half["sdri"], half["si_sdri"])


def mean(results: list[Result]) -> Result:
    """Return the mean of each figure."""
    return Result(*map(fmean, zip(*(vars(result).values() for result in results))))


def compare(bench: Bench, title: str, cases: list[Case]) -> list[list[Result]]:
    """Print each case at each latency, and return the results as [latency][case]."""
    results = [[score(bench, case, latency) for case in cases] for latency in LATENCIES]

    def cells(row: tuple[Result, ...]) -> Iterator[float]:
        return (figure for result in row for figure in vars(result).values())

    rows: list[list[object]] = [[c.name, *cells(row)] for c, row in zip(cases, zip(*results))]
    rows.append(["**mean**", *cells(tuple(map(mean, results)))])
    spans = ("whole", "second half", "second half, si_sdri")
    header = ["Case", *(f"{latency} ms, {span}" for latency in LATENCIES for span in spans)]
    print_table(f"Live, {title}: sdri, dB", header, rows)
    return results


def rooms(bench: Bench, title: str, cases: list[Case]) -> None:
    """Hold some rooms to the targets."""
    usual, shortest = compare(bench, title, cases)
    check, what, means = bench.targets.check, f"Live, {title}", mean(usual)
    check(f"{what}: second half, dB", means.second_half, "at least", 11.5)
    check(f"{what}: worst second half, dB", min(r.second_half for r in usual), "at least", 6)
    check(f"{what}: whole file, dB", means.whole, "at least", 7.5)
    check(f"{what}: sdri less si_sdri, dB", means.second_half - means.si_second_half, "at most", 2)
    loss = means.second_half - mean(shortest).second_half
    check(f"{what}: loss at 8 ms, dB", loss, "at most", 1.5)


def jump(bench: Bench, case: Case, seconds: float) -> None:
    """Compare the time before a talker changes place with a time soon after."""
    output, rate = separate(bench, case, LATENCIES[0]), read(case.mix)[1]
    starts = (seconds - SETTLED_SECONDS, seconds + SETTLED_SECONDS)
    spans = [slice(round(t * rate), round((t + SETTLED_SECONDS) * rate)) for t in starts]
    before, after = (bench.scorer.improvement(case, output, span) for span in spans)
    rows = [
        [f"{start:g} to {start + SETTLED_SECONDS:g}", scores["sdri"], scores["channels"]]
        for start, scores in zip(starts, (before, after))
    ]
    print_table(f"Live, {case.name}", ["Seconds", "sdri, dB", "Channels"], rows)
    what, n_moved = f"Live, {case.name}", np.not_equal(before["channels"], after["channels"]).sum()
    loss = before["sdri"] - after["sdri"]
    bench.targets.check(f"{what}: loss after the jump, dB", loss, "at most", 3)
    bench.targets.check(f"{what}: talkers who change channel", int(n_moved), "at most", 0)


def given(bench: Bench) -> None:
    """The given rooms, and the mixes without delay."""
    rooms(bench, "rooms", [case for case in bench.given if case.in_room])
    for case in bench.given:
        if seconds := json.loads((case.folder / "case.json").read_text()).get("jump_s"):
            jump(bench, case, seconds)
    usual, _ = compare(bench, "without delay", [case for case in bench.given if not case.in_room])
    second_half = mean(usual).second_half
    bench.targets.check("Live, without delay: second half, dB", second_half, "at least", 40)


def generated(bench: Bench, half: str) -> None:
    """One half of the generated cases. The targets are not stated for these."""
    compare(bench, f"generated, {half} half", find_cases(bench.generated / half))


def cost(bench: Bench) -> None:
    """Four talkers and four microphones, in buffers of 10 ms that come in real time."""
    meeting = Meeting(bench.data, TIMED_RATE, TIMED_SECONDS)
    recording, floats, rows = bench.scratch / "meeting.wav", bench.scratch / "meeting.raw", []
    meeting.write(recording, meeting.length)
    read(recording)[0].T.astype(np.float32).tofile(floats)
    for latency in LATENCIES:
        settings = bench.settings(meeting.n_talkers, latency=latency)
        usage = bench.product.live(floats, TIMED_RATE, meeting.n_mics, **settings)
        total, *lines = usage.stdout.splitlines()
        times = np.loadtxt(lines)
        process, thread = (100 * cpu / TIMED_SECONDS for cpu in (float(total), times[:, 1].sum()))
        wall, own = 1000 * np.percentile(times, 99.9, axis=0)
        rows.append([latency, process, thread, wall, own, 1000 * times[:, 0].max()])
        bench.targets.check(f"Live, {latency} ms: share of a core, %", process, "at most", 10)
        bench.targets.check(f"Live, {latency} ms: 99.9th percentile, ms", wall, "at most", 5)
    header = ["Latency, ms", "Process, % of a core", "Streaming thread, %"]
    header += ["Buffer, 99.9th percentile, ms", "The same in CPU time", "Slowest buffer, ms"]
    print_table(f"Live, {TIMED_SECONDS} s of 4 microphones at 48 kHz", header, rows)
