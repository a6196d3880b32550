"""Slow features: known causes, complex cells, and MDP side by side."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from product import ONE_BLAS_THREAD, measure
from report import print_table
from video_bench import VideoBench, read_clip, write_clip

Floats = NDArray[np.float64]
N_SAMPLES = 100_000
N_COMPONENTS = 16
PATCH = 16
N_PHASES = 16
# Prints the CPU seconds of training alone, then each feature's slowness.
MDP = """
import sys, time, mdp, numpy
x = numpy.load(sys.argv[1]).astype("float64")
node = getattr(mdp.nodes, sys.argv[2])(output_dim=int(sys.argv[3]))
start = time.process_time()
node.train(x)
node.stop_training()
print(time.process_time() - start, *node.d)
"""


def learn_and_apply(bench: VideoBench, x: Floats, **settings: object) -> Floats:
    """Return the slow features of samples, [samples, components]."""
    data, model, out = (bench.scratch / name for name in ("x.npy", "m.safetensors", "y.npy"))
    np.save(data, x.astype(np.float32))
    bench.effcode("learn", "slow", data, "-o", model, **settings)
    bench.effcode("apply", model, data, "-o", out)
    features: Floats = np.load(out).reshape(len(x), -1).astype(float)
    return features


def wedge(bench: VideoBench) -> None:
    """Learn the wedge in one online pass, and score another film. Then Wiskott's example."""
    train, test, model, out = (bench.scratch / n for n in ("a.y4m", "b.y4m", "w.model", "w.npy"))
    bench.script("wedge_movie.py", "make", 20000, 1, train)
    bench.script("wedge_movie.py", "make", 4000, 2, test)
    learner = f"! y4mdec ! slowfeatures components=32 memory=600 save-model={model} ! fakesink"
    bench.launch("filesrc", train, learner)
    fixed = f"! y4mdec ! slowfeatures learn=false model={model} ! featuresink"
    bench.launch("filesrc", test, fixed, out)
    scores = bench.script("wedge_movie.py", "score", 4000, 2, out)
    t = np.linspace(0, 2 * np.pi, 5000)
    x = np.column_stack([np.sin(t) + np.cos(11 * t) ** 2, np.cos(11 * t)])
    y = learn_and_apply(bench, x, expansion="quadratic")
    scores["sin t"] = abs(np.corrcoef(y[:, 0], np.sin(t))[0, 1])
    print_table("Causes", ["Cause", "r"], [(name, f"{r:.6f}") for name, r in scores.items()])
    for name, r in scores.items():
        bench.targets.check(f"100 r, {name}", 100 * r, "at least", 99.9 if name == "sin t" else 99)


def make_mixture(n_dimensions: int) -> Floats:
    """Return a random mixture of autoregressive sources."""
    rng = np.random.default_rng(n_dimensions)
    poles = 1 - np.geomspace(0.002, 0.9, n_dimensions)
    sources = rng.standard_normal((N_SAMPLES, n_dimensions)) * np.sqrt(1 - poles**2)
    for t in range(1, N_SAMPLES):
        sources[t] += poles * sources[t - 1]
    return np.array(sources @ rng.standard_normal((n_dimensions, n_dimensions)))


def peer(bench: VideoBench) -> None:
    """Compare with MDP, which the system's Python must have. Each side gets one thread."""
    rows = []
    data, model = bench.scratch / "x.npy", bench.scratch / "m.safetensors"
    for size, expansion, node in ((256, "linear", "SFANode"), (50, "quadratic", "SFA2Node")):
        settings = {"expansion": expansion, "components": N_COMPONENTS, "threads": 1}
        y = learn_and_apply(bench, make_mixture(size), **settings)
        own = bench.time("learn", "slow", data, "-o", model, **settings).cpu
        command: list[str | Path] = ["/usr/bin/python3", "-c", MDP, data, node, str(N_COMPONENTS)]
        seconds, *slowness = map(float, measure(command, ONE_BLAS_THREAD).stdout.split())
        error = 100 * abs((np.diff(y, axis=0) ** 2).mean(0) / y.var(0) / slowness - 1).max()
        what = f"{size} {expansion}"
        rows.append([what, own, seconds, seconds / own, f"{error:.4f}"])
        bench.targets.check(f"{what}: times faster than MDP", seconds / own, "at least", 2.5)
        bench.targets.check(f"{what}: slowness against MDP, %", error, "at most", 1)
    header = ["Input", "effcode learn, CPU s", "MDP", "Ratio", "Worst slowness error, %"]
    print_table(f"{N_SAMPLES} samples", header, rows)


def measure_modulation(bench: VideoBench, model: Path) -> tuple[Floats, Floats]:
    """Return each unit's F1/F0 and F2/F0 for its best grating. F0 is less the blank response."""
    y, x = np.mgrid[:PATCH, :PATCH]
    phases = np.arange(N_PHASES)[:, None, None] / N_PHASES
    waves = [
        np.cos(2 * np.pi * (f * (x * np.cos(a) + y * np.sin(a)) - phases))
        for f in np.geomspace(0.03, 0.3, 10)
        for a in np.arange(12) * np.pi / 12
    ]
    frames = np.round(128 + 30 * np.concatenate([np.zeros((1, PATCH, PATCH)), *waves]))
    film, out = bench.scratch / "gratings.y4m", bench.scratch / "gratings.npy"
    bench.effcode("apply", model, write_clip(film, frames.astype(np.uint8)), "-o", out)
    responses = np.load(out).reshape(len(frames), -1)
    evoked = (responses[1:] - responses[0]).reshape(len(waves), N_PHASES, -1)
    best = abs(evoked).max(1).argmax(0)
    harmonics = abs(np.fft.rfft(evoked[best, :, np.arange(len(best))]))
    return 2 * harmonics[:, 1] / harmonics[:, 0], 2 * harmonics[:, 2] / harmonics[:, 0]


def cells(bench: VideoBench) -> None:
    """Learn patches online from each clip, and show the units drifting gratings."""
    rows: list[list[object]] = []
    for clip in bench.clips:
        film, model = bench.scratch / "clip.grey", bench.scratch / f"{len(rows)}.model"
        frames = read_clip(clip)
        frames.tofile(film)
        size = f"width={frames.shape[2]} height={frames.shape[1]} framerate=30/1"
        learner = f"! slowfeatures scope=patch save-model={model} ! fakesink"
        bench.launch("filesrc", film, f"! rawvideoparse format=gray8 {size}", learner)
        first, second = measure_modulation(bench, model)
        share = float(100 * (first < 1).mean())
        rows.append([clip.stem, share, float(np.median(first)), float(np.median(second))])
        bench.targets.check(f"{clip.stem}: complex cells, %", share, "at least", 90)
    print_table("Complex cells", ["Clip", "F1/F0 under 1, %", "Median F1/F0", "F2/F0"], rows)
