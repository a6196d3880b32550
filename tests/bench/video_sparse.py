"""The space-time sparse coder: how good its codes are, how fast, and what it learns."""

import subprocess
from pathlib import Path
from typing import Any

from report import print_table
from video_bench import VideoBench, read_clip

N_SCORED = 48  # frames; the scorer takes most of the time
N_LEARNED = 900
WEIGHT = 2
STATIC = "webcam"
LIVE_MS = 67
SHAPES = {"oriented": 0.85, "drifting": 0.45, "rarest_orientation": 0.04}


def play(clip: Path) -> tuple[str | Path, ...]:
    """Return the start of a launch line."""
    return ("filesrc", clip, "! decodebin ! videoconvert ! videowhiten")


def loop(bench: VideoBench, clip: Path, count: int, filters: str = "null") -> Path:
    """Write so many frames of a clip, over and over, at 30 a second. Return the file."""
    film = bench.scratch / "film.avi"  # y4mdec fails on some of the headers that FFmpeg writes
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-r", "30", "-stream_loop", "-1"]
    command += ["-i", f"file:{clip}", "-vf", filters, "-frames:v", str(count)]
    command += ["-c:v", "rawvideo", str(film)]
    subprocess.run(command, check=True)
    return film


def score(bench: VideoBench, clip: Path, settings: str = "") -> Any:
    """Code the first frames of a clip with the built-in dictionary, and return their score."""
    model, whitened, codes = (bench.scratch / name for name in ("m.safetensors", "w.npy", "c.npy"))
    coder = f"! sparsecode learn=false overwrite=true save-model={model} {settings}"
    sinks = (f"! featuresink overwrite=true feature={name}" for name in ("whitened", "codes"))
    branches = zip(("! tee name=t ! queue", "t. ! queue"), sinks, (whitened, codes))
    bench.launch(*play(loop(bench, clip, N_SCORED)), coder, *sum(branches, ()))
    return bench.script("score_sparse.py", model, whitened, codes, WEIGHT)


def measure_speed(bench: VideoBench, clip: Path) -> float:
    """Return tile-frames a CPU second of the whole line, from the compressed file."""
    count, height, width = read_clip(clip).shape
    line = (*play(clip), "! sparsecode learn=false ! fakesink")
    cpu = min(bench.launch(*line).cpu for _ in range(bench.repeats))
    return float(count * -(-height // 12) * -(-width // 12) / cpu)


def run_codes(bench: VideoBench) -> None:
    """Score and time the codes of each clip."""
    rows, check = [], bench.targets.check
    for clip in bench.clips:
        found, speed, name = score(bench, clip), measure_speed(bench, clip), clip.stem
        fista = found["fista_tile_frames_per_cpu_s"]
        figures = [100 * found["gap"], found["variance"], 100 * found["active"], found["snr_db"]]
        rows.append([name, *figures, round(speed), fista, speed / fista])
        check(f"{name}: gap, %", figures[0], "at most", 2)
        check(f"{name}: times FISTA", speed / fista, "at least", 20)
        if not name.startswith(STATIC):
            check(f"{name}: SNR, dB", figures[3], "at least", 5)
            for what, value, least, most in zip(
                ("variance", "active, %"), figures[1:3], (0.5, 1), (2, 8)
            ):
                check(f"{name}: {what}", value, "at least", least)
                check(f"{name}: {what}", value, "at most", most)
    header = ["Clip", "Gap, %", "Variance", "Active, %", "SNR, dB", "Tile-frames a CPU second"]
    print_table("Space-time codes", [*header, "FISTA", "Faster by"], rows)
    live = score(bench, bench.clip("foreman"), f"latency={LIVE_MS}")
    print(f"With a live stream's look-ahead the gap on foreman is {100 * live['gap']:.1f}%.\n")


def run_learning(bench: VideoBench) -> None:
    """Learn from noise, beside each clip looped to 30 s at a width of up to 640."""
    rows, model = [], bench.scratch / "m.safetensors"
    for clip in bench.clips:
        film = loop(bench, clip, N_LEARNED, "scale=min(iw\\,640):-2")
        coder = f"! sparsecode init=random overwrite=true save-model={model} ! fakesink"
        usage = bench.launch(*play(film), coder)
        found = bench.script("score_sparse.py", model)
        rows.append([clip.stem, *(100.0 * found[key] for key in (*SHAPES, "copies")), usage.cpu])
        for key, least in SHAPES.items():
            bench.targets.check(f"{clip.stem}: {key}", found[key], "at least", least)
        bench.targets.check(f"{clip.stem}: copies", found["copies"], "at most", 0.05)
    header = ["Clip", "Oriented, %", "Drifting, %", "Rarest orientation, %", "Copies, %", "CPU s"]
    print_table("Atoms after 30 s, from noise", header, rows)
