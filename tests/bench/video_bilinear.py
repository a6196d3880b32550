"""Bilinear models: held-out pairs of style and content, and shifted natural patches."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from report import print_table
from scipy.ndimage import shift
from video_bench import VideoBench, read_clip, read_model
from video_variance import Floats, save

TILE = 12
SIDE = 240  # of the part of an image that is coded
REACH = 2
N_SHIFTS = 8
HOLDS: list[dict[str, object]] = [{}, {"hold": 0}]
LAMBDAS = [0.5, 0.75, 1.0, 1.25, 1.5, 2.0]


def styles(bench: VideoBench) -> None:
    """Fit tables of exactly the model's form, at the default settings, with cells left out."""
    rng = np.random.default_rng(0)
    model, out = bench.scratch / "table.safetensors", bench.scratch / "rebuilt.npy"
    rows = []
    for n_styles, n_contents, ranks, n, n_held in [
        (4, 5, (2, 3), 10, 1),
        (5, 6, (4, 5), 40, 1),
        (8, 12, (3, 4), 64, 1),
        (20, 30, (5, 8), 200, 150),
    ]:
        a, b = rng.normal(size=(n_styles, ranks[0])), rng.normal(size=(n_contents, ranks[1]))
        table = np.einsum("si,cj,ijk->sck", a, b, rng.normal(size=(*ranks, n)))
        pairs = rng.permutation(np.argwhere(np.ones(table.shape[:2])))
        held, seen = pairs[:n_held], pairs[n_held:]
        samples = save(bench, "z", table[tuple(seen.T)])
        bench.effcode("learn", "bilinear", samples, save(bench, "labels", seen), "-o", model)
        bench.effcode("apply", model, save(bench, "pairs", held), "-o", out, feature="rebuilt")
        truth = table[tuple(held.T)]
        misses = np.linalg.norm(np.load(out) - truth, axis=1)
        error = 100 * max(misses / np.linalg.norm(truth, axis=1))
        what = f"{n_styles} by {n_contents}, ranks {ranks[0]} and {ranks[1]}"
        rows.append([what, n_held, f"{error:.4f}"])
        bench.targets.check(f"Held-out pair, {what}: % error", error, "at most", 1)
    print_table("Style and content", ["Table", "Pairs held out", "Worst error, %"], rows)


def film_shifts(images: list[Path], is_whole: bool) -> NDArray[np.uint8]:
    """Return, for each image, the middle of it and then that at random shifts of up to 2 pixels."""
    rng = np.random.default_rng(0)
    frames = []
    for image in images:
        grey = read_clip(image)[0].astype(float)
        top, left = ((size - SIDE) // 2 - 8 for size in grey.shape)
        part = grey[top:top + SIDE + 16, left:left + SIDE + 16]
        moves = rng.uniform(-REACH, REACH, (N_SHIFTS, 2))
        if is_whole:
            moves = rng.permutation([m for m in np.argwhere(np.ones((5, 5))) - REACH if m.any()])
        frames += [shift(part, move, order=5)[8:-8, 8:-8] for move in [(0, 0), *moves[:N_SHIFTS]]]
    return np.asarray(np.clip(np.rint(frames), 0, 255), np.uint8)


def score(codes: Floats, rebuilt: Floats, whitened: Floats) -> tuple[float, float]:
    """Return the change of the codes from the unshifted ones, and the error, both as RMS shares."""
    runs = codes.reshape(-1, N_SHIFTS + 1, *codes.shape[1:])
    change = np.mean((runs[:, 1:] - runs[:, :1]) ** 2) / np.mean(runs[:, :1] ** 2)
    tiles = whitened.reshape(len(codes), -1, TILE, SIDE // TILE, TILE).transpose(0, 1, 3, 2, 4)
    error = np.mean((rebuilt - tiles) ** 2) / np.mean(tiles**2)
    return float(np.sqrt(change)), float(np.sqrt(error))


def rebuild(dictionary: Floats, what: Floats, where: Floats) -> Floats:
    """Return the tiles z = sum w_ij x_i y_j."""
    canvases = np.tensordot(what, dictionary, 1)
    tiles = np.zeros((*what.shape[:-1], TILE, TILE))
    for j, (top, left) in enumerate(2 * REACH - np.argwhere(np.ones((2 * REACH + 1,) * 2))):
        tiles += where[..., j, None, None] * canvases[..., top:top + TILE, left:left + TILE]
    return tiles


def apply(bench: VideoBench, model: Path, feature: str, **settings: object) -> Floats:
    """Return a feature of each of the films in the scratch folder, one after another."""
    films, out = sorted(bench.scratch.glob("film-*.npy")), bench.scratch / "out.npy"
    bench.effcode("apply", model, *films, "-o", out, feature=feature, frame_rate=30, **settings)
    return np.asarray(np.load(out), float)


def shifts(bench: VideoBench) -> None:
    """Learn both codes on every other image, and shift the rest."""
    seen, unseen = bench.images[::2], bench.images[1::2]
    white, plain, both = (bench.scratch / f"{name}.safetensors" for name in "wpb")
    bench.effcode("learn", "whiten", *seen, "-o", white, temporal="false")
    like = {"atoms": 256, "patch_frames": 1, "lambda": 1}
    bench.effcode("learn", "sparse", *seen, "-o", plain, after=white, **like)
    bench.effcode("learn", "bilinear", *seen, "-o", both, after=white)
    rows = []
    for name, is_whole in [("whole pixels", True), ("any fraction", False)]:
        for i, film in enumerate(np.split(film_shifts(unseen, is_whole), len(unseen))):
            np.save(bench.scratch / f"film-{i}.npy", film)
        whitened = apply(bench, both, "whitened")
        curve = []
        for value in LAMBDAS:
            codes = apply(bench, plain, "codes", **{"lambda": value})
            rebuilt = np.tensordot(codes, read_model(plain)["dictionary"][:, 0], 1)
            curve.append(score(codes, rebuilt, whitened))
        changes, errors = np.transpose(curve)
        for settings in HOLDS:
            what, where = (apply(bench, both, f, **settings) for f in ("what", "where"))
            rebuilt = rebuild(read_model(both)["dictionary"], what, where)
            change, error = score(what, rebuilt, whitened)
            rival = float(np.interp(error, errors, changes, np.nan, np.nan))
            case = name + (", `hold=0`" if settings else "")
            rows.append([case, error, change, rival, change / rival])
            if not settings:
                bench.targets.check(f"Change of what, {name}", change / rival, "at most", 1 / 3)
    header = ["Shifts", "Error of both", "Change of `what`", "Of plain codes", "Ratio"]
    print_table("Shifts of up to 2 pixels", header, rows)
