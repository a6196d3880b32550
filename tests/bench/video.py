#!/usr/bin/env python3
"""Measure the video side of a build against its targets, and print Markdown tables.

The exit status is 1 if a target is missed.
"""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

from product import Product
from report import Targets
from video_bench import VideoBench

# Each names a function that takes a VideoBench. A part's peers are needed only if it is run.
PARTS = {
    "basis": "video_basis.run_speed",
    "basis-ica": "video_basis.run_ica",
    "command": "video_command.run",
    "denoise": "video_denoise.fitted",
    "denoise-camera": "video_denoise.camera",
    "denoise-others": "video_denoise.others",
    "denoise-stills": "video_denoise.stills",
    "denoise-speed": "video_denoise.speed",
    "lasso": "video_lasso.run_lasso",
    "lasso-learning": "video_lasso.run_learning",
    "variance-known": "video_variance.recover",
    "variance-loss": "video_variance.log_loss",
    "variance-textures": "video_variance.textures",
    "bilinear-styles": "video_bilinear.styles",
    "bilinear-shifts": "video_bilinear.shifts",
    "second-speed": "video_second.speed",
    "second-live": "video_second.live",
    "live": "video_live.run",
    "soak": "soak.run",
    "sparse": "video_sparse.run_codes",
    "sparse-learning": "video_sparse.run_learning",
    "slow-causes": "video_slow.wedge",
    "slow-cells": "video_slow.cells",
    "slow-peer": "video_slow.peer",
    "sizes": "video_survey.run_sizes",
    "lengths": "video_survey.run_lengths",
    "whitening": "video_survey.run_whitening",
    "stats": "video_stats.run",
    "view": "video_view.run",
}


def parse_options() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("build", type=Path, help="a release build")
    add("data", type=Path, help="folder with video/ and images/")
    add("tools", type=Path, help="folder with score_sparse.py and wedge_movie.py")
    add("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="default: all")
    add("--repeats", type=int, default=3, help="runs for each timing")
    return parser.parse_args()


def main() -> None:
    """Run the chosen parts, each with a scratch folder of its own."""
    options = parse_options()
    product, targets = Product(options.build.resolve()), Targets()
    data, tools = options.data.resolve(), options.tools.resolve()
    for part in options.parts:
        module, function = PARTS[part].split(".")
        with tempfile.TemporaryDirectory(prefix="effcode-bench-") as scratch:
            bench = VideoBench(product, targets, data, tools, Path(scratch), options.repeats)
            getattr(importlib.import_module(module), function)(bench)
    targets.print()
    sys.exit(0 if targets.all_met else 1)


if __name__ == "__main__":
    main()
