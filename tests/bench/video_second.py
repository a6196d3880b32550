"""What the second layers cost, and whether they keep up with a camera."""

import subprocess

from report import print_table
from video_bench import VideoBench
from video_live import COLUMNS, N_FRAMES, film

N_TIMED = 150
LINES = [
    ("videowhiten ! sparsecode", "variancecode"),
    ("patchbasis method=ica", "variancecode"),
    ("videowhiten temporal=false", "bilinearcode"),
    ("videowhiten", "bilinearcode"),
]


def speed(bench: VideoBench) -> None:
    """Time each line on one thread at 640x480, with the second layer and without it."""
    frames = bench.scratch / "frames.raw"
    parse = "! rawvideoparse format=gray8 width=640 height=480 framerate=30/1 !"

    def time(line: str) -> float:
        alone = " ! ".join(f"{element} threads=1" for element in line.split(" ! "))
        rest = f"{parse} {alone} ! fakesink"
        runs = (bench.launch("filesrc", frames, rest) for _ in range(bench.repeats))
        return 1000 * min(usage.cpu for usage in runs) / N_TIMED

    rows = []
    for clip in ("webcam", "flower"):
        decode = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-stream_loop", "-1"]
        decode += ["-i", f"file:{bench.clip(clip)}"]
        decode += f"-frames:v {N_TIMED} -s 640x480 -pix_fmt gray -f rawvideo".split()
        subprocess.run([*decode, frames], check=True)
        for first, second in LINES:
            before = time(first)
            costs = (time(f"{first} ! {second} learn={on}") - before for on in ("true", "false"))
            rows.append([f"`{first} ! {second}`", clip, *costs])
    print_table("CPU ms a frame of the last element", ["Line", "Clip", "Learning", "Not"], rows)


def live(bench: VideoBench) -> None:
    """Film ten seconds through each line and the dashboard. It needs an idle machine."""
    rows = []
    for first, second in LINES:
        line = f"{first} ! {second}"
        figures = film(bench, "juggle", (640, 480), f"{line} post-messages=true interval=1")
        rows.append([f"`{line}`", *(figures[key] for key in COLUMNS.values())])
        bench.targets.check(f"{line}: frames shown", figures["shown"], "at least", N_FRAMES)
    print_table(f"Live at 640x480, {N_FRAMES} frames", ["Line", *COLUMNS], rows)
