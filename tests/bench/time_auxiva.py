#!/usr/bin/env python3
"""Separate a file with the reference for speed, pyroomacoustics AuxIVA at 8192 points.

Prints the CPU seconds of the separation alone, without Python's start, imports or files. Where
the Gaussian model stops at a singular matrix, the Laplace model, whose rounds do the same work, is
timed in its place.
"""

import argparse
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

import peers
from signals import Array, read, write


def separate(mix: Array, rate: int, n_sources: int) -> tuple[Array, float]:
    """Return the sources, and the CPU seconds of the run that gave them."""
    for model in ("gauss", "laplace"):
        start = time.process_time()
        with suppress(np.linalg.LinAlgError):
            method = partial(peers.auxiva, model=model)
            output = peers.through_stft(method, 8192, mix, rate, n_sources)
            return output, time.process_time() - start
    raise SystemExit("AuxIVA met a singular matrix with both models")


def main() -> None:
    """Parse the command line and separate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("n_sources", type=int)
    options = parser.parse_args()
    mix, rate = read(options.source)
    output, seconds = separate(mix, rate, options.n_sources)
    print(seconds)
    write(options.target, output, rate, "FLOAT")


if __name__ == "__main__":
    main()
