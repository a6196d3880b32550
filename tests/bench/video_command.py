"""What the command itself costs: starting, and reading and writing large arrays, and encoding."""

from pathlib import Path

import numpy as np
from product import measure
from report import print_table
from video_bench import VideoBench

DIMENSIONS = 144
N_SAMPLES = 500_000
N_FRAMES = 30
FORMS = {
    "float32": ("<f4", np.ascontiguousarray),
    "float64": ("<f8", np.ascontiguousarray),
    "float32 in Fortran order": ("<f4", np.asfortranarray),
}


def learn_dictionary(bench: VideoBench, samples: Path, atoms: int) -> Path:
    """Learn a model of so many atoms, and return its path."""
    model = bench.scratch / f"{atoms}.safetensors"
    bench.effcode("learn", "sparse", samples, "-o", model, atoms=atoms, init="random", passes=1)
    return model


def time_arrays(bench: VideoBench) -> None:
    """Time `apply` with a lambda so high that the lasso has nothing to solve."""
    few, many, codes = (bench.scratch / f"{name}.npy" for name in ("few", "many", "codes"))
    samples = np.random.default_rng(0).standard_normal((N_SAMPLES, DIMENSIONS), np.float32)
    np.save(few, samples[:256])
    narrow, wide = (learn_dictionary(bench, few, atoms) for atoms in (1, 200))

    def apply(what: str, model: Path, source: Path, count: int) -> list[object]:
        usages = []
        for _ in range(bench.repeats):
            codes.unlink(missing_ok=True)  # replacing a file waits for the disk
            usages.append(bench.effcode("apply", model, source, "-o", codes, "--lambda=100"))
        best = min(usages, key=lambda usage: usage.cpu)
        return [what, 1000 * best.cpu, count / best.cpu / 1e6, best.peak_mb]

    rows = [apply("256 samples, so mostly starting", narrow, few, 256)]
    for form, (dtype, arrange) in FORMS.items():
        np.save(many, arrange(samples, dtype))
        rows.append(apply(f"{form}, to 1 atom", narrow, many, N_SAMPLES))
    np.save(many, samples)
    rows.append(apply("float32, to 200 atoms", wide, many, N_SAMPLES))
    usage = bench.time("learn", "sparse", many, "-o", narrow, atoms=1, init="random", steps=1)
    rows.append(["float32, learning 1 atom in 1 step", 1000 * usage.cpu, "", usage.peak_mb])
    header = ["Input", "CPU, ms", "Million samples a CPU second", "Peak MB"]
    print_table(f"{N_SAMPLES} samples of {DIMENSIONS} dimensions", header, rows)


def time_encoders(bench: VideoBench) -> None:
    """Show what each output format adds to the time of a filter."""
    clip = bench.scratch / "clip.mp4"
    cut = ["-frames:v", str(N_FRAMES), "-an", "-c", "copy"]
    measure(["ffmpeg", "-nostdin", "-i", f"file:{bench.clip('flower')}", *cut, f"file:{clip}"])
    rows = []
    for name, *options in (["out.y4m"], ["out.mp4"], ["out.mkv", "--lossless"]):
        usage = bench.time("denoise", clip, "-o", bench.scratch / name, *options, quality="fast")
        size = (bench.scratch / name).stat().st_size / 1e6
        rows.append([" ".join([name, *options]), 1000 * usage.cpu / N_FRAMES, size])
    title = f"effcode denoise --quality fast on {N_FRAMES} frames of 1280x720"
    print_table(title, ["Output", "CPU ms a frame", "MB"], rows)


def run(bench: VideoBench) -> None:
    """Print both tables."""
    time_arrays(bench)
    time_encoders(bench)
