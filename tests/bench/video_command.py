"""What the command itself costs: starting, and reading and writing arrays."""

from report import print_table
from video_bench import VideoBench


def run(bench: VideoBench) -> None:
    """Time the command where the layer has little to do."""
    start = bench.time("learn", "--version")
    print_table("The command", ["Job", "CPU, ms"], [["Starting", 1000 * start.cpu]])
