"""An hour of stream through the live lines: memory, timestamps and quality, early and late."""

import numpy as np
from product import measure
from report import print_table
from video_bench import VideoBench

MINUTES = 60
EARLY, LATE = slice(5, 10), slice(MINUTES - 5, MINUTES)  # the first minutes are for settling
CODER = "sparsecode atoms=64 patch-size=8 post-messages=true interval=1000000000"
# Each medium's line, its measure of quality, and the most by which that may get worse.
LINES = {
    "audio": ("audioseparate latency=32", "SI-SDR, dB", -0.5),
    "video": (f"videowhiten ! {CODER} ! featureview height=108", "energy", 0.005),
}


def run(bench: VideoBench) -> None:
    """It takes several minutes, and no data."""
    program = bench.product.build / "tests" / "bench" / "soak"
    check, rows = bench.targets.check, []
    for medium, (line, quality, loss) in LINES.items():
        usage = measure([program, medium, str(MINUTES), line], bench.product.plugin_variables)
        resident, drift, scores = np.loadtxt(usage.stdout.splitlines()).T
        early, late = scores[EARLY].mean(), scores[LATE].mean()
        memory = [float(resident[minute - 1]) for minute in (1, 10, 30, MINUTES)]
        change = f"{quality}: {early:.3f}, {late:.3f}"
        rows.append([medium, *memory, int(drift.max()), change, usage.cpu])
        check(f"Soak, {medium}: MB gained after 10 minutes", memory[-1] - memory[1], "at most", 2)
        check(f"Soak, {medium}: drift, ns", float(drift.max()), "at most", 2)
        check(f"Soak, {medium}: loss over its allowance", (late - early) / loss, "at most", 1)
    header = ["Line", "MB at 1 min", "10", "30", "60", "Drift, ns", "Early, late", "CPU s"]
    print_table("An hour of stream", header, rows)
