"""Variance components: a known B, the log-loss of natural patches, and a mosaic of textures."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from report import print_table
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from video_bench import VideoBench, read_clip, read_model

Floats = NDArray[np.float64]

N_TEST_TILES = 800
N_PRIOR_TILES = 150
N_DRAWS = 200  # of v, for each tile
N_SCALES = 6  # in each channel of the flexible factorial model
LEAST_SPREAD = 0.05
TILE = 12
SHOT = 10  # frames of each mosaic
FIRST_LAYERS: dict[str, tuple[str, dict[str, object]]] = {
    "codes": ("sparse", {"patch_frames": 1, "steps": 500}),
    "responses": ("ica", {}),
}


def save(bench: VideoBench, name: str, array: Floats) -> Path:
    """Write an array as float32, and return its path."""
    np.save(bench.scratch / f"{name}.npy", array.astype(np.float32))
    return bench.scratch / f"{name}.npy"


def match(truth: Floats, found: Floats) -> float:
    """Return the mean magnitude of the correlations of rows that are matched one to one."""
    correlations = np.abs(np.corrcoef(truth, found)[: len(truth), len(truth):])
    return float(correlations[linear_sum_assignment(-correlations)].mean())


def recover(bench: VideoBench) -> None:
    """Learn from 30,000 samples whose B is known."""
    rng = np.random.default_rng(0)
    rows = []
    for shape, k, n, standard, active, threshold in [
        ("random", 8, 64, "laplace", 0.25, 0),
        ("random", 32, 144, "laplace", 0.1, 0),
        ("random", 16, 100, "normal", 1.0, 0),
        ("bumps", 10, 100, "normal", 0.3, 0),
        ("bumps", 16, 200, "laplace", 0.2, 4),
    ]:
        places = np.arange(n) - (np.arange(k)[:, None] + 0.5) * n / k
        bumps = np.exp(-0.5 * (places * 2 * k / n) ** 2)
        truth = bumps if shape == "bumps" else rng.normal(size=(k, n))
        truth *= 0.25 * np.sqrt(n / (k * active)) / np.linalg.norm(truth, axis=1, keepdims=True)
        v = 2 * rng.laplace(size=(30000, k)) * (rng.random((30000, k)) < active)
        u = np.exp(v @ truth) * getattr(rng, standard)(size=(len(v), n))
        u = np.sign(u) * np.maximum(np.abs(u) - threshold, 0)
        model = bench.scratch / "known.safetensors"
        usage = bench.effcode("learn", "variance", save(bench, "u", u), "-o", model, components=k)
        found = match(truth, read_model(model)["components"])
        what = f"{k} {shape} of {n}, {standard}, {np.mean(u != 0):.0%} not zero"
        rows.append([what, f"{active:.0%}", f"{found:.3f}", usage.cpu])
        bench.targets.check(f"Known B, {what}", found, "at least", 0.9)
    print_table("A known B", ["Components", "v active", "Mean correlation", "CPU s"], rows)


def factorial_loss(train: Floats, test: Floats, n_scales: int) -> Floats:
    """Return nats for each row, if each channel is zero or else a mixture of Laplace variables."""
    losses = np.zeros(len(test))
    for seen, new in zip(np.abs(train.T), np.abs(test.T)):
        share = (np.count_nonzero(seen) + 0.5) / (len(seen) + 1)
        seen = seen[seen > 0] if seen.any() else np.ones(1)
        scales = seen.mean() * np.geomspace(0.03, 3, n_scales)[:, None]
        weights = np.full_like(scales, 1 / n_scales)
        for _ in range(30):
            parts = weights / scales * np.exp(-seen / scales) + 1e-300
            parts /= parts.sum(0)
            weights = parts.mean(1, keepdims=True)
            scales = (parts @ seen)[:, None] / (weights * len(seen))
        density = logsumexp(np.log(share * weights / (2 * scales)) - new / scales, axis=0)
        losses -= np.where(new > 0, density, np.log1p(-share))
    return losses


def log_likelihood(u: Floats, logs: Floats, thresholds: Floats) -> Floats:
    """Return log p(u | logs) for each row of logs."""
    gains = np.exp(-logs)
    zero = np.log(-np.expm1(-thresholds * gains))
    total: Floats = np.where(u == 0, zero, -np.log(2) - logs - (abs(u) + thresholds) * gains).sum(1)
    return total


def marginal_loss(model: dict[str, Floats], test: Floats, starts: Floats, gain: float) -> Floats:
    """Return nats for each row, with v integrated out by importance sampling.

    The prior on v is Laplace's, at `gain` times the model's spreads. The estimate of p(u) is
    unbiased, so that of the loss is too high on average.
    """
    rng = np.random.default_rng(0)
    b, offsets, thresholds = model["components"], model["offsets"], model["thresholds"]
    spreads = gain * np.maximum(model["spreads"], LEAST_SPREAD)
    losses = []
    for u, v in zip(test, starts):
        for _ in range(12):  # Newton's method, under a rounded prior, finds the proposal
            gains = np.exp(-offsets - v @ b)
            x = np.minimum(thresholds * gains, 60)
            q, r = x / np.expm1(x), (abs(u) + thresholds) * gains
            stiffness = 1 / (spreads * np.hypot(v, np.minimum(2 * spreads, 1)))
            hessian = b * np.where(u == 0, q * (q + x - 1), r) @ b.T
            slope = b @ np.where(u == 0, q, 1 - r) + stiffness * v
            step = np.linalg.solve(hessian + np.diag(stiffness), slope)
            v = v - step / max(1, abs(step @ b).max())
        root = np.linalg.cholesky(np.linalg.inv(hessian + np.diag(0.5 / spreads**2)))
        noise = rng.normal(size=(N_DRAWS, len(v)))
        draws = v + noise @ root.T
        proposal = -(noise**2 + np.log(2 * np.pi)).sum(1) / 2 - np.log(np.diag(root)).sum()
        prior = -(abs(draws) / spreads + np.log(2 * spreads)).sum(1)
        joint = prior + log_likelihood(u, offsets + draws @ b, thresholds)
        losses.append(np.log(N_DRAWS) - logsumexp(joint - proposal))
    return np.array(losses)


def hierarchical_loss(bench: VideoBench, train: Floats, test: Floats, k: int) -> Floats:
    """Learn k components, fit the width of their prior on training rows, and score the others."""
    path, out = bench.scratch / "second.safetensors", bench.scratch / "v.npy"
    bench.effcode("learn", "variance", save(bench, "u", train), "-o", path, components=k)
    some = np.random.default_rng(0).permutation(train)[:N_PRIOR_TILES]
    bench.effcode("apply", path, save(bench, "u", np.concatenate([some, test])), "-o", out)
    model, (own, starts) = read_model(path), np.split(np.load(out).astype(float), [len(some)])
    gain = min((1, 2, 4), key=lambda gain: float(marginal_loss(model, some, own, gain).mean()))
    return marginal_loss(model, test, starts, gain)


def code_images(bench: VideoBench, model: Path, images: list[Path], n_views: int) -> Floats:
    """Return the first layer's tiles of the images, each cut at several offsets."""
    tiles = []
    for image in images:
        grey = read_clip(image)[0]
        height, width = ((size - TILE) // TILE * TILE for size in grey.shape)
        views = [grey[i:i + height, 5 * i % TILE:][:, :width] for i in range(n_views)]
        np.save(bench.scratch / "views.npy", np.stack(views))
        out = bench.scratch / "tiles.npy"
        bench.effcode("apply", model, bench.scratch / "views.npy", "--stills", "-o", out)
        tiles.append(np.concatenate(np.concatenate(np.load(out))))
    return np.asarray(np.concatenate(tiles), float)


def log_loss(bench: VideoBench) -> None:
    """Learn both layers on every other image, and score tiles of the rest."""
    seen, unseen = bench.images[::2], bench.images[1::2]
    first = bench.scratch / "first.safetensors"
    rows = []
    for name, (kind, settings) in FIRST_LAYERS.items():
        bench.effcode("learn", kind, *seen, "-o", first, **settings)
        train, test = code_images(bench, first, seen, 3), code_images(bench, first, unseen, 1)
        test = np.random.default_rng(0).permutation(test)[:N_TEST_TILES]
        losses = [factorial_loss(train, test, n_scales) for n_scales in (1, N_SCALES)]
        losses += [hierarchical_loss(bench, train, test, k) for k in (1, 8, 32)]
        gains = (losses[1] - losses[-1]) / np.log(2)
        margin = f"{gains.mean():.1f} ± {gains.std() / np.sqrt(len(gains)):.1f}"
        means = (float(loss.mean() / np.log(2)) for loss in losses)
        rows.append([f"{test.shape[1]} {name}, {np.mean(test != 0):.0%} not zero", *means, margin])
        bench.targets.check(f"Bits a tile saved on {name}", gains.mean(), "over", 0)
    header = ["First layer", "Factorial Laplace", "Factorial mixture", "1 component", "8", "32"]
    print_table("Held-out log-loss, bits a tile", [*header, "32 over the mixture"], rows)


def draw_mosaic(rng: np.random.Generator, labels: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Return noise in four orientations and two isotropic bands, all of one contrast."""
    fy, fx = np.meshgrid(*(np.fft.fftfreq(n, 1) for n in labels.shape), indexing="ij")
    radius, angle = np.hypot(fy, fx) + 1e-9, np.arctan2(fy, fx)
    bands = [np.exp(-2 * np.log2(radius / middle) ** 2) for middle in (0.18, 0.1, 0.3)]
    gains = [bands[0] * np.exp(3 * np.cos(2 * angle - i * np.pi / 2)) for i in range(4)]
    noise = np.fft.fft2(rng.normal(size=labels.shape))
    textures = [np.fft.ifft2(noise * gain).real for gain in gains + bands[1:]]
    mosaic = np.choose(labels, [texture / texture.std() for texture in textures])
    return np.asarray(np.clip(128 + 30 * mosaic, 0, 255), np.uint8)


def read_out(path: Path, labels: NDArray[np.int64]) -> tuple[float, float]:
    """Train on the tiles of all pictures but the last, and return the percentages right in that.

    The first is among all six textures, and the second between two, on average.
    """
    *train, test = (frame.reshape(-1, frame.shape[-1]) for frame in np.load(path)[5::SHOT])
    truth = labels[::TILE, ::TILE].ravel()
    reader = make_pipeline(StandardScaler(), LogisticRegression(max_iter=500))
    reader.fit(np.concatenate(train), np.tile(truth, len(train)))
    scores = reader.decision_function(test)
    wins = scores[np.arange(len(truth)), truth][:, None] > scores
    return 100 * float(np.mean(wins.sum(1) == 5)), 100 * float(wins.sum(1).mean() / 5)


def textures(bench: VideoBench) -> None:
    """Run the elements on a mosaic that is drawn anew three times a second. Every tile counts."""
    rng = np.random.default_rng(0)
    labels = np.kron(rng.permutation(12).reshape(3, 4) % 6, np.ones((120, 120), np.int64))
    stills = np.stack([draw_mosaic(rng, labels) for _ in range(6)])
    clip = bench.scratch / "mosaic.raw"
    clip.write_bytes(np.repeat(stills, SHOT, axis=0).tobytes())
    parse = "! rawvideoparse format=gray8 width=480 height=360 framerate=30/1 !"
    rows = []
    for first, feature in [
        ("sparsecode", "codes"),
        ("sparsecode patch-frames=1", "codes"),
        ("patchbasis method=gabor", "responses"),
    ]:
        scores = []
        for rest in ["", "! variancecode", "! variancecode pool=0 persistence=0"]:
            out = clip.with_suffix(".npy")
            sink = "! featuresink overwrite=true"
            bench.launch("filesrc", clip, parse, first, rest, sink, out)
            scores.append(read_out(out, labels))
        rows.append([f"`{first}`", *(f"{six:.1f} ({two:.1f})" for six, two in scores)])
        bench.targets.check(f"{first}: % of two, from {feature}", scores[0][1], "at most", 55)
        bench.targets.check(f"{first}: % of six, from variances", scores[1][0], "at least", 90)
    header = ["First layer", "Signed", "`variances`", "With `pool=0 persistence=0`"]
    print_table("% of tiles right among six textures (and between two)", header, rows)
