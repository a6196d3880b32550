"""What patchbasis costs, and ICA of patches beside Picard."""

import time
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from report import print_table
from video_bench import VideoBench, read_clip

Floats = NDArray[np.float64]

N_FRAMES = 450
METHODS = ["pca", "zca", "opca", "ica", "tica", "pursuit", "dct", "gabor", "pca colour=true"]
SIZE = 12
PATCHES_AN_IMAGE = 3400
PICARD_ROUNDS = 150


def run_speed(bench: VideoBench) -> None:
    """Time each method on one thread, from a cold start and with its learning."""
    clip = bench.scratch / "clip.gray"
    frames = read_clip(bench.clip("flower"), N_FRAMES, filters="scale=640:480")
    np.resize(frames, (N_FRAMES, 480, 640)).tofile(clip)
    parse = "blocksize=307200 ! rawvideoparse format=gray8 width=640 height=480 framerate=30/1"
    rows = []
    for method in METHODS:
        line = f"{parse} ! patchbasis threads=1 method={method} ! fakesink"
        rows.append((method, 1000 * bench.launch("filesrc", clip, line).cpu / N_FRAMES))
    print_table("patchbasis at 640x480", ["Method", "CPU ms a frame"], rows)
    bench.targets.check("patchbasis: ms a frame", max(ms for _, ms in rows), "at most", 33.3)


def cut_patches(bench: VideoBench) -> Floats:
    """Return [patches, pixels], centred, from random places in every image."""
    rng = np.random.default_rng(0)
    patches = []
    for path in bench.images:
        windows = np.lib.stride_tricks.sliding_window_view(read_clip(path)[0], (SIZE, SIZE))
        rows, columns = (rng.integers(n, size=PATCHES_AN_IMAGE) for n in windows.shape[:2])
        patches.append(windows[rows, columns].reshape(-1, SIZE * SIZE) / 255)
    every: Floats = np.concatenate(patches)
    return np.asarray(every - every.mean(0))


def measure_likelihood(patches: Floats, sources: Floats) -> float:
    """Return nats a patch under the density 1 / (pi cosh), with each source at its best scale."""
    for _ in range(6):  # Newton's method on the logarithms of the scales
        scores = np.tanh(sources)
        pull = (scores * sources).mean(0)
        sources = sources * np.exp((1 - pull) / (pull + ((1 - scores**2) * sources**2).mean(0)))
    volume = np.linalg.slogdet(np.cov(sources.T))[1] - np.linalg.slogdet(np.cov(patches.T))[1]
    costs = np.logaddexp(sources, -sources) + np.log(np.pi / 2)
    return float(volume / 2 - costs.mean(0).sum())


def run_ica(bench: VideoBench) -> None:
    """Set the whole command beside Picard's call alone. Both have one thread."""
    from picard import picard
    from threadpoolctl import threadpool_limits

    patches = cut_patches(bench)
    samples, model, sources = (bench.scratch / name for name in ("x.npy", "model", "y.npy"))
    np.save(samples, patches.astype(np.float32))
    cpu = bench.effcode("learn", "ica", samples, "-o", model, threads=1).cpu
    bench.effcode("apply", model, samples, "-o", sources)
    own = measure_likelihood(patches, np.load(sources).astype(np.float64))

    settings: dict[str, Any] = {"ortho": False, "extended": False, "random_state": 0}
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # that it would go on
        start = time.process_time()
        found = picard(patches.T, max_iter=PICARD_ROUNDS, **settings)[2]
        peer_cpu = time.process_time() - start
    peer = measure_likelihood(patches, found.T)

    rows = [["effcode learn ica", cpu, own], [f"Picard, {PICARD_ROUNDS} rounds", peer_cpu, peer]]
    header = ["Solver", "CPU s", "Log-likelihood, nats a patch"]
    print_table(f"ICA of {len(patches)} patches of {SIZE}x{SIZE}", header, rows)
    bench.targets.check("ICA: nats above Picard", own - peer, "at least", 0)
    bench.targets.check("ICA: share of Picard's CPU time", cpu / peer_cpu, "at most", 1 / 3)
