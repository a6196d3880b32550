"""CPU time beside AuxIVA, and the gain from a second thread."""

import sys
from pathlib import Path

import numpy as np

from bench import Bench
from cases import Case
from meeting import Meeting
from product import ONE_BLAS_THREAD, measure
from report import print_table

THREADS_MINUTES = 10


def cpu_seconds(bench: Bench, case: Case) -> list[float]:
    """Return one run each: AuxIVA's process, its separation alone, the command, the element."""
    output, settings = bench.scratch / "output.wav", bench.settings(case.sources)
    script = Path(__file__).with_name("time_auxiva.py")
    peer = measure([sys.executable, script, case.mix, output, str(case.sources)], ONE_BLAS_THREAD)
    command = bench.product.command(case.mix, output, **settings)
    element = bench.product.element(case.mix, output, **settings)
    return [peer.cpu, float(peer.stdout), command.cpu, element.cpu]


def cpu(bench: Bench) -> None:
    """Whole processes on the given rooms. Ratios leave the start of Python out of AuxIVA's time."""
    rooms = [case for case in bench.given if case.in_room]
    cpu_seconds(bench, rooms[0])  # fills the page cache and GStreamer's registry
    figures = {
        case.name: np.append(
            case.seconds,
            np.median([cpu_seconds(bench, case) for _ in range(bench.repeats)], axis=0),
        )
        for case in rooms
    }
    figures["**total**"] = np.sum(list(figures.values()), axis=0)
    rows = [[name, *row, *(row[2] / row[3:])] for name, row in figures.items()]
    header = ["Case", "Audio", "AuxIVA, process", "AuxIVA, separation", "Command", "Element"]
    header += ["Separation / command", "Separation / element"]
    print_table(f"CPU seconds, median of {bench.repeats}", header, rows)
    for name, ratio in zip(("command", "element"), rows[-1][-2:]):
        bench.targets.check(f"AuxIVA's CPU time over the {name}'s", ratio, "at least", 10)


def threads(bench: Bench) -> None:
    """Wall time on four talkers and four microphones."""
    source, output, rows = bench.scratch / "meeting.wav", bench.scratch / "output.wav", []
    for rate in (16000, 48000):
        meeting = Meeting(bench.data, rate, THREADS_MINUTES * 60)
        meeting.write(source, meeting.length)
        settings = bench.settings(meeting.n_talkers)
        for name, run in (("command", bench.product.command), ("element", bench.product.element)):
            runs = [
                [run(source, output, threads=n, **settings).wall for n in (1, 2)]
                for _ in range(bench.repeats)
            ]
            one, two = np.median(runs, axis=0)
            rows.append([name, rate, one, two, one / two])
            what = f"Two threads against one, {name}, {rate} Hz"
            bench.targets.check(what, one / two, "at least", 1.7)
    title = f"Wall seconds on {THREADS_MINUTES} minutes of 4 channels, median of {bench.repeats}"
    print_table(title, ["Run", "Rate", "One thread", "Two threads", "Ratio"], rows)
