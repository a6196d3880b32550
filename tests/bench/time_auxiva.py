#!/usr/bin/env python3
"""Separate a file with the reference for speed, pyroomacoustics AuxIVA at 8192 points.

Prints the CPU seconds of the separation alone, without Python's start, imports or files.
"""

import argparse
import time
from pathlib import Path

import peers
from signals import read, write


def main() -> None:
    """Parse the command line and separate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("n_sources", type=int)
    options = parser.parse_args()
    mix, rate = read(options.source)
    start = time.process_time()
    output = peers.IN_ROOM["AuxIVA 8192"](mix, rate, options.n_sources)
    print(time.process_time() - start)
    write(options.target, output, rate, "FLOAT")


if __name__ == "__main__":
    main()
