"""What the command itself costs: starting, and reading and writing large arrays."""

from pathlib import Path

import numpy as np
from report import print_table
from video_bench import VideoBench

DIMENSIONS = 144
N_SAMPLES = 500_000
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


def run(bench: VideoBench) -> None:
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
    header = ["Input", "CPU, ms", "Million samples a CPU second", "Peak MB"]
    print_table(f"effcode apply on {N_SAMPLES} samples of {DIMENSIONS} dimensions", header, rows)
