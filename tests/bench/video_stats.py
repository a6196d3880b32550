"""The estimators against closed forms, and the speed of scenestats and scenesynth beside NumPy."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from report import print_table
from scipy import fft, stats
from video_bench import Frames, VideoBench, read_clip

Array = NDArray[Any]

SIZES = [(128, 128), (256, 256), (333, 1001), (480, 640), (1080, 1920)]
EXPONENTS = [0, 0.5, 1, 1.5, 2, 2.5, 3]
N_SAMPLES = 100_000
N_FRAMES = 48
LAGS = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64]


def measure_array(bench: VideoBench, array: Array) -> Any:
    """Return what `effcode stats` says of an array."""
    np.save(bench.scratch / "array.npy", array)
    return json.loads(bench.effcode("stats", bench.scratch / "array.npy", "--json").stdout)


def find_radii(shape: tuple[int, ...]) -> Array:
    """Return the cycles a pixel at each entry of a real image's transform."""
    return np.asarray(np.hypot(fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])))


def make_image(size: tuple[int, int], exponent: float, seed: int) -> Array:
    """Return Gaussian noise with a power law, cut from a larger field so that it does not wrap."""
    field = [fft.next_fast_len(side + side // 8, True) for side in size]
    noise = np.random.default_rng(seed).standard_normal(field, np.float32)
    radii = find_radii(noise.shape).astype(np.float32)
    radii[0, 0] = 1
    image = fft.irfft2(fft.rfft2(noise) * radii ** (-exponent / 2), field)[: size[0], : size[1]]
    return np.asarray((image - image.min()) / np.ptp(image))


def check_exponents(bench: VideoBench) -> None:
    """Measure single images, as floats and in 8 bits."""
    rows = []
    for size in SIZES:
        errors = np.zeros((2, len(EXPONENTS)))
        for i, exponent in enumerate(EXPONENTS):
            image = make_image(size, exponent, seed=i)[None]
            for j, stored in enumerate([image, np.rint(255 * image).astype(np.uint8)]):
                errors[j, i] = measure_array(bench, stored)["spectrum_exponent"] - exponent
        worst = np.abs(errors).max(axis=1)
        name = f"{size[1]}x{size[0]}"
        rows.append([name, *(f"{error:.3f}" for error in worst)])
        bench.targets.check(f"Error of the exponent at {name}", worst.max(), "at most", 0.05)
    print_table("Worst error of the exponent, from 0 to 3", ["Size", "Floats", "8 bits"], rows)


def check_entropies(bench: VideoBench) -> None:
    """Measure samples of distributions whose entropy is known."""
    known = {
        "Gaussian": stats.norm(),
        "uniform": stats.uniform(),
        "Laplace": stats.laplace(),
        "exponential": stats.expon(),
        "generalised Gaussian, shape 0.3": stats.gennorm(0.3),
        "log-normal": stats.lognorm(1.5),
        "Cauchy": stats.cauchy(),
    }
    rows, worst = [], 0.0
    for name, law in known.items():
        samples = law.rvs((N_SAMPLES, 1), random_state=0).astype(np.float32)
        exact = law.entropy() / np.log(2)
        ours = measure_array(bench, samples)["differential_entropy_bits"] - exact
        peer = stats.differential_entropy(samples[:, 0], base=2) - exact
        rows.append([name, f"{ours:+.3f}", f"{peer:+.3f}"])
        worst = max(worst, abs(ours))
    print_table(f"Error in bits, on {N_SAMPLES} samples", ["Law", "effcode", "SciPy"], rows)
    bench.targets.check("Error of the differential entropy, bits", worst, "at most", 0.02)


def time_peer(work: Callable[[Array], object], frames: Frames) -> float:
    """Return the least CPU milliseconds that a frame took."""
    times = []
    for frame in frames[:4]:
        start = time.process_time()
        work(frame)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def make_peer_stats(shape: tuple[int, ...]) -> Callable[[Array], object]:
    """Return the quickest NumPy that we know for the spatial statistics of a grey frame."""
    bands = (4 * np.log2(1 / np.maximum(find_radii(shape), 1e-3))).astype(np.intp).ravel()
    window = np.outer(*map(np.hanning, shape)).astype(np.float32)
    levels = np.arange(256) / 255

    def work(frame: Array) -> object:
        counts = np.bincount(frame.ravel(), minlength=256)
        mean = np.average(levels, weights=counts)
        moments = [np.average((levels - mean) ** k, weights=counts) for k in range(2, 7)]
        x = frame * np.float32(1 / 255) - np.float32(mean)
        powers = np.bincount(bands, (np.abs(fft.rfft2(x * window)) ** 2).ravel())
        flat = x.ravel()
        lagged = [flat[n * step:] @ flat[: -n * step] for n in LAGS for step in (1, shape[1])]
        bins = np.clip(x * np.float32(4 / moments[0] ** 0.5) + 16.5, 0, 32).astype(np.uint16)
        joint = np.bincount((33 * bins[:, 1:] + bins[:, :-1]).ravel())
        cells = frame[: shape[0] // 16 * 16].reshape(shape[0] // 16, 16, -1, 16)
        ratios = cells / (cells.mean((1, 3), np.float32, keepdims=True) + 1)
        contrast = np.bincount((25 * ratios).astype(np.uint16).ravel())
        return stats.entropy(counts), powers, lagged, joint, contrast

    return work


def scramble(frame: Array) -> object:
    """Return the frame with random phases."""
    noise = fft.rfft2(np.random.default_rng().standard_normal(frame.shape, np.float32))
    image = fft.irfft2(fft.rfft2(frame.astype(np.float32)) * (noise / np.abs(noise)), frame.shape)
    return np.clip(image, 0, 255).astype(np.uint8)


def time_elements(
    bench: VideoBench, size: tuple[int, int], form: str, lines: list[tuple[str | Path, ...]]
) -> list[float]:
    """Return the CPU milliseconds that each line adds to a frame, in one thread."""
    raw = bench.scratch / "frames.raw"
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", f"file:{bench.clip('flower')}"]
    command += ["-frames:v", str(N_FRAMES), "-s", "%dx%d" % size, "-f", "rawvideo", "-pix_fmt"]
    command += [{"gray8": "gray", "i420": "yuv420p", "bgrx": "bgr0"}[form], str(raw)]
    subprocess.run(command, check=True)
    parse = f"blocksize={raw.stat().st_size // N_FRAMES} ! rawvideoparse format={form}"
    parse += " width=%d height=%d framerate=30/1 !" % size

    def cost(line: tuple[str | Path, ...]) -> float:
        runs = range(bench.repeats)
        return min(bench.launch("filesrc", raw, parse, *line, "! fakesink").cpu for _ in runs)

    bare = min(cost(("identity",)) for _ in range(2))  # the first may scan the plugins
    return [1000 * (cost((*line, "threads=1")) - bare) / N_FRAMES for line in lines]


def check_speed(bench: VideoBench) -> None:
    """Time the elements, the command and the peer."""
    rows: list[list[object]] = []

    def add(what: str, milliseconds: float, peer: object = "") -> None:
        rows.append([what, milliseconds, peer])
        bench.targets.check(f"{what}: fps in one core", 1000 / milliseconds, "at least", 30)

    large = read_clip(bench.clip("flower"), N_FRAMES, filters="scale=1920:1080")
    peer = time_peer(make_peer_stats(large.shape[1:]), large)
    for form in ("gray8", "i420", "bgrx"):
        lines: list[tuple[str | Path, ...]] = [("scenestats",), ("scenestats transfer=log",)]
        for line, cost in zip(lines, time_elements(bench, (1920, 1080), form, lines)):
            add(f"{line[0]}, 1080p {form}", cost, peer if not rows else "")
    np.save(bench.scratch / "film.npy", large)
    usage = bench.time("stats", bench.scratch / "film.npy", frame_rate=30, threads=1)
    add("effcode stats, every pixel of 1080p gray8", 1000 * usage.cpu / N_FRAMES, peer)

    small = read_clip(bench.clip("flower"), 4, filters="scale=640:480")
    peers = {
        "histogram": time_peer(lambda x: np.random.default_rng().permutation(x.ravel()), small),
        "spectrum": time_peer(scramble, small),
    }
    matches = ["histogram", "spectrum", "spectrum colour=true", "spacetime", "phase", "powerlaw"]
    lines = [(f"scenesynth match={match}",) for match in matches]
    lines += [("sparsecode learn=false threads=1",)]
    lines += [("sparsecode learn=false threads=1 ! scenesynth match=model",)]
    *costs, coding, both = time_elements(bench, (640, 480), "i420", lines)
    for match, cost in zip([*matches, "model"], [*costs, both - coding]):
        add(f"scenesynth match={match}, 640x480 i420", cost, peers.get(match, ""))
    print_table("CPU ms a frame", ["What", "effcode", "NumPy and SciPy"], rows)


def run(bench: VideoBench) -> None:
    """Run all three."""
    check_exponents(bench)
    check_entropies(bench)
    check_speed(bench)
