"""What featureview costs: a pipeline's CPU time with it, less that without."""

from pathlib import Path

from report import print_table
from video_bench import VideoBench, read_clip

N_FRAMES = 100
N_PASSES = 3
PARSER = "rawvideoparse format=gray8 width=640 height=480 framerate=30/1"
CODER = "videowhiten ! sparsecode learn=false threads=1"
WIDTHS = (640, 1280, 1920)


def time_line(bench: VideoBench, clip: Path, line: str) -> float:
    """Return the least CPU time of some runs, in ms a frame."""
    parts: list[str | Path] = ["filesrc blocksize=307200", clip, f"! {PARSER} ! {line} ! fakesink"]
    runs = (bench.launch(*parts) for _ in range(bench.repeats))
    return 1000 * min(usage.cpu for usage in runs) / (N_FRAMES * N_PASSES)


def run(bench: VideoBench) -> None:
    """Time the dashboard of the codes at three sizes, on a still camera and on a moving one."""
    rows = []
    clip = bench.scratch / "clip.grey"
    for name in ("webcam", "flower"):
        frames = read_clip(bench.clip(name), N_FRAMES, filters="scale=640:480")
        clip.write_bytes(frames.tobytes() * N_PASSES)
        bare = time_line(bench, clip, CODER)
        lines = (f"{CODER} ! featureview width={width}" for width in WIDTHS)
        rows.append([name, *(time_line(bench, clip, line) - bare for line in lines)])
    sizes = [f"{width}x{width * 9 // 16}" for width in WIDTHS]
    print_table("featureview after the coder at 640x480: CPU ms a frame", ["Clip", *sizes], rows)
