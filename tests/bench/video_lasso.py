"""The lasso and dictionary learning on patches, beside SPAMS and scikit-learn where they import.

The ratios are of our whole command, with its start and its files, to a peer's one call in memory.
Our own one call is timed too.
"""

import ctypes
import importlib.util
import json
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from product import ONE_BLAS_THREAD, measure
from report import print_table
from video_bench import VideoBench, read_clip, write_clip

Floats = NDArray[np.float32]

N_TRAINING = 50_000
N_CODED = 100_000
N_JUDGED = 2000
MOST_GAP = 0.1  # per cent
SPAMS_BATCHES = 300  # of 512 patches
OUR_STEPS = (50, 100, 150, 200, 300, 400, 800)


@dataclass(frozen=True)
class Size:
    """One problem, and how many times as fast as scikit-learn we are to be."""

    side: int
    frames: int
    atoms: int
    weight: float
    over_sklearn: float

    def __str__(self) -> str:
        shape = f"{self.side}x{self.side}" + (f"x{self.frames}" if self.frames > 1 else "")
        return f"{shape}, {self.atoms} atoms, λ {self.weight:g}"

    @property
    def settings(self) -> dict[str, object]:
        return {"atoms": self.atoms, "lambda": self.weight, "threads": 1}


SIZES = (Size(8, 1, 256, 0.4, 40), Size(12, 1, 200, 1, 40), Size(12, 7, 200, 2, 15))


def read_atoms(model: Path) -> Floats:
    """Return a model's dictionary, [atoms, dimensions]."""
    data = model.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    entry = json.loads(data[8:start])["dictionary"]
    first, last = entry["data_offsets"]
    return np.frombuffer(data[start:][first:last], "<f4").reshape(entry["shape"][0], -1)


def whiten_clips(bench: VideoBench) -> list[Floats]:
    """Return the middle of each clip, whitened: [frames, rows, columns]."""
    model, whitened = bench.scratch / "whiten.safetensors", bench.scratch / "whitened.npy"
    films = []
    for clip in bench.clips:
        frames = read_clip(clip, 80, filters="crop=min(iw\\,480):min(ih\\,360)")
        film = write_clip(bench.scratch / "film.y4m", frames)
        bench.effcode("learn", "whiten", film, "-o", model)
        bench.effcode("apply", model, film, "-o", whitened)
        films.append(np.load(whitened)[..., 0])
    return films


def cut_patches(films: list[Floats], size: Size, count: int, seed: int) -> Floats:
    """Return patches from random places in all films, in random order."""
    random = np.random.default_rng(seed)
    parts = []
    for film in films:
        views = np.lib.stride_tricks.sliding_window_view(film, (size.frames, size.side, size.side))
        places = tuple(random.integers(n, size=count // len(films) + 1) for n in views.shape[:3])
        parts.append(views[places].reshape(len(places[0]), -1))
    patches: Floats = random.permutation(np.concatenate(parts))[:count]
    return patches


def energy(patches: Floats, codes: Floats, atoms: Floats, weight: float) -> float:
    """Return the mean energy of a patch."""
    error = np.square(patches - codes.astype(float) @ atoms).sum()
    return float((error / 2 + weight * abs(codes).sum(dtype=float)) / len(patches))


def least_energy(patches: Floats, atoms: Floats, weight: float) -> float:
    """Return the optimum, by FISTA with restarts until the duality gap is under 0.01%."""
    x, d = patches.astype(float), atoms.astype(float)
    gram, drive = d @ d.T, x @ d.T
    step = 1 / np.linalg.eigvalsh(gram)[-1]
    codes = probe = np.zeros_like(drive)
    momentum = np.ones((len(x), 1))
    while True:
        for _ in range(100):
            moved = probe + step * (drive - probe @ gram)
            before, codes = codes, moved - np.clip(moved, -weight * step, weight * step)
            momentum[((probe - codes) * (codes - before)).sum(1) > 0] = 1
            last, momentum = momentum, (1 + np.sqrt(1 + 4 * momentum**2)) / 2
            probe = codes + (last - 1) / momentum * (codes - before)
        rest = x - codes @ d
        primal = np.square(rest).sum() / 2 + weight * abs(codes).sum()
        dual = rest / np.maximum(abs(rest @ d.T).max(1, keepdims=True) / weight, 1)
        if (dual * x).sum() - np.square(dual).sum() / 2 >= (1 - 1e-4) * primal:
            return float(primal / len(x))


def ask_peer(bench: VideoBench, task: str, *words: object) -> tuple[float, Any]:
    """Run a task of time_lasso.py on one thread. Return its CPU seconds, and its array."""
    result = bench.scratch / "peer.npy"
    script = Path(__file__).with_name("time_lasso.py")
    usage = measure([sys.executable, script, task, result, *map(str, words)], ONE_BLAS_THREAD)
    return float(usage.stdout), np.load(result)


class Matrix(ctypes.Structure):
    """An EffcodeMatrix."""

    _fields_ = [("data", ctypes.c_void_p), ("shape", ctypes.c_size_t * 3)]


class LassoParams(ctypes.Structure):
    """An EffcodeLassoParams."""

    _fields_ = [("solver", ctypes.c_int), ("weight_and_tolerance", ctypes.c_double * 2)]


def call_library(bench: VideoBench, patches: Floats, atoms: Floats, weight: float) -> Floats:
    """Return the codes that effcode_lasso_solve() finds."""
    library = ctypes.CDLL(str(bench.product.build / "lib" / "libeffcode.so"))
    library.effcode_limit_blas_threads()
    library.effcode_lasso_new.restype = ctypes.c_void_p
    codes = np.empty((len(patches), len(atoms)), np.float32)
    d, x, a = (Matrix(m.ctypes.data, (*m.shape, m.shape[1])) for m in (atoms, patches, codes))
    lasso = ctypes.c_void_p(library.effcode_lasso_new(d, None))
    library.effcode_lasso_solve(lasso, ctypes.byref(LassoParams(0, (weight, 0))), x, a, Matrix())
    library.effcode_lasso_free(lasso)
    return codes


def has(module: str) -> bool:
    """Return whether a peer is installed."""
    return importlib.util.find_spec(module) is not None


def compare_solvers(bench: VideoBench, films: list[Floats], size: Size) -> list[list[object]]:
    """Code the same patches in the same dictionary with each solver."""
    training, coded, judged, atoms_file, codes = (
        bench.scratch / f"{name}.npy" for name in ("training", "coded", "judged", "atoms", "codes")
    )
    model = bench.scratch / "model.safetensors"
    np.save(training, cut_patches(films, size, N_TRAINING, 0))
    bench.effcode("learn", "sparse", training, "-o", model, **size.settings)
    atoms, patches = read_atoms(model), cut_patches(films, size, N_CODED, 1)
    np.save(coded, patches)
    np.save(judged, patches[:N_JUDGED])
    np.save(atoms_file, atoms)
    least = least_energy(patches[:N_JUDGED], atoms, size.weight)

    def gap(found: Floats) -> float:
        return 100 * (energy(patches[:N_JUDGED], found[:N_JUDGED], atoms, size.weight) / least - 1)

    ours = N_CODED / bench.time("apply", model, coded, "-o", codes, threads=1).cpu
    our_gap = gap(np.load(codes, mmap_mode="r"))
    bench.targets.check(f"Lasso, {size}: gap, %", our_gap, "at most", MOST_GAP)
    rows: list[list[object]] = [[size, "effcode apply", round(ours), f"{our_gap:.3f}", 1.0]]
    start = time.thread_time()
    found = call_library(bench, patches, atoms, size.weight)
    called = N_CODED / (time.thread_time() - start)
    rows.append([size, "effcode_lasso_solve", round(called), f"{gap(found):.3f}", ours / called])
    for peer, goal in (("spams", 10), ("sklearn", size.over_sklearn)):
        if not has(peer):
            continue
        enough = (1 + MOST_GAP / 100) * least
        seconds, found = ask_peer(bench, peer, judged, atoms_file, size.weight, enough)
        ratio = ours * seconds / N_JUDGED
        rows.append([size, peer, round(N_JUDGED / seconds), f"{gap(found):.3f}", ratio])
        bench.targets.check(f"Lasso, {size}: times {peer}", ratio, "at least", goal)
    return rows


def run_lasso(bench: VideoBench) -> None:
    """Time the lasso at each size."""
    films = whiten_clips(bench)
    rows = [row for size in SIZES for row in compare_solvers(bench, films, size)]
    header = ["Problem", "Solver", "Patches a CPU second", "Gap, %", "Ours is faster by"]
    print_table("The lasso on patches", header, rows)


def compare_learners(bench: VideoBench, films: list[Floats], size: Size) -> list[object]:
    """Find the fewest of our steps that reach the held-out energy of SPAMS."""
    training, model = bench.scratch / "training.npy", bench.scratch / "model.safetensors"
    np.save(training, cut_patches(films, size, N_TRAINING, 0))
    held_out = cut_patches(films, size, N_JUDGED, 1)
    seconds, atoms = ask_peer(bench, "train", training, size.atoms, size.weight, SPAMS_BATCHES)
    goal = least_energy(held_out, atoms, size.weight)

    def learn(steps: int) -> tuple[float, float]:
        cpu = bench.effcode("learn", "sparse", training, "-o", model, steps=steps, **size.settings)
        return cpu.cpu, least_energy(held_out, read_atoms(model), size.weight)

    ours = next((cpu for cpu, reached in map(learn, OUR_STEPS) if reached <= goal), np.inf)
    bench.targets.check(f"Learning, {size}: times SPAMS", seconds / ours, "at least", 4)
    return [size, seconds, goal, ours, seconds / ours, *learn(0)]


def run_learning(bench: VideoBench) -> None:
    """Time dictionary learning at each size. It needs SPAMS."""
    if not has("spams"):
        print("Dictionary learning is not compared: SPAMS is missing.\n")
        return
    films = whiten_clips(bench)
    header = ["Problem", "trainDL, CPU s", "Its held-out energy", "Ours to that, CPU s"]
    header += ["Faster by", "Ours by default, CPU s", "Its held-out energy"]
    rows = [compare_learners(bench, films, size) for size in SIZES]
    print_table("Dictionary learning on patches", header, rows)
