"""The live lines as they are typed, from a simulated camera to a window under Xvfb."""

import json
import subprocess

from product import measure
from report import print_table
from video_bench import VideoBench

N_FRAMES = 300
MOST_DELAY_MS = 200
CODER = "videowhiten ! sparsecode post-messages=true interval=1"
LINES = {"sparsecode": CODER, "and slowfeatures": f"{CODER} ! slowfeatures"}
CAMERAS = {(640, 480): "juggle", (1280, 720): "flower"}
COLUMNS = {
    "Frames shown": "shown",
    "Delay reported, ms": "reported_ms",
    "Reaches the sink, median ms": "median_ms",
    "At worst": "worst_ms",
    "Cores": "cores",
    "Share of frames that teach": "easy",
    "Share coded roughly": "late",
}


def film(bench: VideoBench, clip: str, size: tuple[int, int], line: str) -> dict[str, float]:
    """Play a clip through a line, and return what time-live.c prints."""
    width, height = size
    frames = bench.scratch / f"{clip}.yuv"
    decode = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", f"file:{bench.clip(clip)}"]
    decode += f"-frames:v 100 -s {width}x{height} -pix_fmt yuyv422 -f rawvideo".split()
    subprocess.run([*decode, frames], check=True)
    pipeline = (
        f"videotestsrc is-live=true pattern=black num-buffers={N_FRAMES} name=camera ! "
        f"video/x-raw,format=YUY2,width={width},height={height},framerate=30/1 ! "
        f"{line} ! featureview ! videoconvert ! ximagesink name=sink"
    )
    screen = ["xvfb-run", "-a", "-s", "-screen 0 1920x1080x24"]
    program = bench.product.build / "tests" / "bench" / "time-live"
    usage = measure([*screen, program, frames, *pipeline.split()], bench.product.plugin_variables)
    figures: dict[str, float] = json.loads(usage.stdout)
    return figures


def run(bench: VideoBench) -> None:
    """Film ten seconds through each line at each size. It needs an idle machine."""
    rows = []
    for size, clip in CAMERAS.items():
        for name, line in LINES.items():
            figures = film(bench, clip, size, line)
            what = f"{size[0]}x{size[1]}, {name}"
            rows.append([what, *(figures[key] for key in COLUMNS.values())])
            bench.targets.check(f"{what}: frames shown", figures["shown"], "at least", N_FRAMES)
            bench.targets.check(f"{what}: ms", figures["reported_ms"], "at most", MOST_DELAY_MS)
    print_table(f"Live, {N_FRAMES} frames", ["Line", *COLUMNS], rows)
