#!/usr/bin/env python3
"""Measure a build against the project's targets, and print Markdown tables.

Parts: given (each method on DATA/cases), tune and held (the halves of the generated cases), bleed,
agreement (element against command), devices (separate clocks), hardware (useless channels, gains
and formats), count (talkers, when no number is given), cpu (against AuxIVA), threads, and long (two
hours of audio, for which TMPDIR needs 12 GB). At short latencies: live (DATA/cases), live-tune,
live-held, hardware-live, and live-cost (a source in real time). The exit status is 1 if a target is
missed.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import count
import devices
import endurance
import hardware
import live
import quality
import speed
from bench import Bench
from cases import Scorer
from product import ONE_BLAS_THREAD, Product, measure
from report import Targets

METHODS = ["amuse", "sobi", "ica", "room", "auto"]
PARTS: dict[str, Callable[[Bench], None]] = {
    "given": quality.given,
    "tune": partial(quality.generated, half="tune"),
    "held": partial(quality.generated, half="held"),
    "bleed": quality.bleed,
    "agreement": quality.agreement,
    "devices": devices.run,
    "count": count.talkers,
    "cpu": speed.cpu,
    "threads": speed.threads,
    "long": endurance.long,
    "hardware": hardware.compare,
    "hardware-live": partial(hardware.compare, latency=32),
    "live": live.given,
    "live-tune": partial(live.generated, half="tune"),
    "live-held": partial(live.generated, half="held"),
    "live-cost": live.cost,
}


def parse_options() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="a release build")
    add("data", type=Path, help="folder with cases/ and dry/")
    add("scorer", type=Path, help="path of score_separation.py")
    add("generated", type=Path, help="what make_cases.py wrote; also keeps the peers' scores")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--method", choices=METHODS, help="this method alone; default: auto, beside the others")
    add("--score-peers", action="store_true", help="first run the peers that have no score yet")
    add("--repeats", type=int, default=3, help="runs for each timing")
    add("--long-minutes", type=float, default=120, help="length of the long recording")
    return parser.parse_args()


def score_peers(options: argparse.Namespace) -> None:
    """Complete the peers' scores for the chosen parts."""
    script = Path(__file__).with_name("score_peers.py")
    for group in ("given", "tune", "held"):
        if group in options.parts:
            scores = options.generated / group
            cases = options.data / "cases" if group == "given" else scores
            command = [sys.executable, script, options.scorer, cases, "--into", scores]
            measure(command, ONE_BLAS_THREAD)


def main() -> None:
    """Run the chosen parts."""
    options = parse_options()
    if options.score_peers:
        score_peers(options)
    with tempfile.TemporaryDirectory(prefix="effcode-bench-") as scratch:
        bench = Bench(
            product=Product(options.build.resolve()),
            scorer=Scorer(options.scorer),
            targets=Targets(),
            data=options.data.resolve(),
            generated=options.generated.resolve(),
            scratch=Path(scratch),
            method=options.method or "auto",
            methods=[options.method] if options.method else METHODS,
            repeats=options.repeats,
            long_minutes=options.long_minutes,
        )
        for part in options.parts:
            PARTS[part](bench)
    bench.targets.print()
    sys.exit(0 if bench.targets.all_met else 1)


if __name__ == "__main__":
    main()
