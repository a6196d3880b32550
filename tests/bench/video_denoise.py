"""Denoising: quality and speed, beside FFmpeg's filters."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from product import measure
from report import print_table
from scipy.ndimage import gaussian_filter
from scipy.signal import wiener
from video_bench import Frames, VideoBench, read_clip, write_clip

QUALITIES = ("fast", "balanced", "best")
SIGMAS = (10, 25)
FFMPEG = ("ffmpeg", "-nostdin", "-y", "-v", "error", "-threads", "1", "-filter_threads", "1")

# A clip's name, its first frame and FFmpeg's filters. The denoiser's constants were fitted to
# these two clips.
FITTED = (("foreman", 0, ""), ("webcam", 20, "scale=320:240"))
# The stretch of bikes has a cut in it, and fast motion.
OTHERS = (
    ("bikes", 120, "crop=480:272"),
    ("flower", 150, "scale=640:360,crop=480:272"),
    ("juggle", 120, "crop=480:272"),
)


def psnr(frames: Frames | NDArray[np.float64], clean: Frames) -> float:
    """Return the ratio over all frames together, in dB."""
    error = float(np.mean((frames.astype(np.float32) - clean) ** 2, dtype=np.float64))
    return float(10 * np.log10(255**2 / max(error, 1e-6)))


def add_noise(clean: Frames, sigma: float | NDArray[np.float64], blur: float = 0) -> Frames:
    """Add Gaussian noise, smoothed over `blur` pixels, then round and clip."""
    noise = np.random.default_rng(0).standard_normal(clean.shape, np.float32)
    noise = gaussian_filter(noise, (0, blur, blur))
    noisy: Frames = np.rint(clean + sigma * noise / noise.std()).clip(0, 255).astype(np.uint8)
    return noisy


def denoise(bench: VideoBench, noisy: Frames, **settings: object) -> Frames:
    """Run `effcode denoise`."""
    source, target = write_clip(bench.scratch / "in.y4m", noisy), bench.scratch / "out.y4m"
    bench.effcode("denoise", source, "-o", target, **settings)
    return read_clip(target)


def tune_peer(
    bench: VideoBench, noisy: Frames, clean: Frames, filters: list[Callable[[float], str]]
) -> float:
    """Return the best PSNR of some filters, each at the strength that suits these frames best."""
    source = write_clip(bench.scratch / "in.y4m", noisy)
    middle = len(noisy) // 2
    sample = write_clip(bench.scratch / "sample.y4m", noisy[middle:][:1])
    tuned = []
    for make in filters:
        scores: dict[int, float] = {}
        step = 0
        while step not in scores or not {step - 1, step + 1} <= scores.keys():
            for near in {step - 1, step, step + 1} - scores.keys():
                scores[near] = psnr(read_clip(sample, filters=make(1.12**near)), clean[middle])
            step = max(scores, key=scores.__getitem__)
        tuned.append((scores[step], make(1.12**step)))
    return psnr(read_clip(source, filters=max(tuned)[1]), clean)


def score_peers(bench: VideoBench, noisy: Frames, clean: Frames, sigma: float) -> list[float]:
    """Return the PSNR of tuned nlmeans and dctdnoiz."""

    def nlmeans(reach: int) -> Callable[[float], str]:
        return lambda scale: f"nlmeans=s={np.clip(0.8 * sigma * scale, 1, 30)}:p=7:r={reach}"

    def dctdnoiz(size: int) -> Callable[[float], str]:
        return lambda scale: f"dctdnoiz=sigma={1.7 * sigma * scale}:n={size}"

    families = [nlmeans(7), nlmeans(15)], [dctdnoiz(3)]
    return [tune_peer(bench, noisy, clean, filters) for filters in families]


def fitted(bench: VideoBench) -> None:
    """Score each quality on the four cases that V-BM3D averages 38.0 dB on."""
    cases: dict[str, tuple[Frames, Frames, int]] = {}
    for name, first, filters in FITTED:
        clean = read_clip(bench.clip(name), 60, first, filters)
        cases |= {f"{name} σ{sigma}": (clean, add_noise(clean, sigma), sigma) for sigma in SIGMAS}
    rows: list[list[object]] = []
    for quality, goal in zip(QUALITIES, (35.5, 37.2, 38.1)):
        told, measured = (
            [
                psnr(denoise(bench, noisy, quality=quality, sigma=sigma * is_told), clean)
                for clean, noisy, sigma in cases.values()
            ]
            for is_told in (True, False)
        )
        loss = float(np.max(np.subtract(told, measured)))
        rows.append([quality, *told, float(np.mean(told)), float(np.mean(measured))])
        bench.targets.check(f"{quality}: mean PSNR, dB", float(np.mean(told)), "at least", goal)
        bench.targets.check(f"{quality}: worst loss without sigma, dB", loss, "at most", 0.3)
    print_table("Denoising, PSNR in dB", ["Quality", *cases, "Mean", "Without `sigma`"], rows)


def others(bench: VideoBench) -> None:
    """Score the default beside FFmpeg on clips that it was not fitted to."""
    # The peers take each frame alone and are slow, so all are scored on every fourth.
    some = slice(1, None, 4)
    rows: list[list[object]] = []
    leads, losses = [], []
    for name, first, filters in OTHERS:
        clean = read_clip(bench.clip(name), 32, first, filters)
        for sigma in SIGMAS:
            noisy = add_noise(clean, sigma)
            peers = score_peers(bench, noisy[some], clean[some], sigma)
            told, measured = (
                psnr(denoise(bench, noisy, sigma=given)[some], clean[some]) for given in (sigma, 0)
            )
            rows.append([f"{name} σ{sigma}", *peers, told, measured])
            leads.append(told - max(peers))
            losses.append(told - measured)
    header = ["Clip", "`nlmeans`", "`dctdnoiz`", "`balanced`", "Without `sigma`"]
    print_table("Denoising other clips, PSNR in dB", header, rows)
    bench.targets.check("Mean lead over FFmpeg, dB", float(np.mean(leads)), "at least", 2)
    bench.targets.check("Least lead over FFmpeg, dB", min(leads), "at least", 0.5)
    bench.targets.check("Other clips: worst loss without sigma, dB", max(losses), "at most", 0.3)


def compress(bench: VideoBench, frames: Frames, options: str) -> Frames:
    """Return frames as they come out of an encoder."""
    source, target = write_clip(bench.scratch / "in.y4m", frames), bench.scratch / "coded.mkv"
    measure([*FFMPEG, "-i", source, "-pix_fmt", "yuvj420p", *options.split(), target])
    return read_clip(target)


def camera(bench: VideoBench) -> None:
    """Score noise like a camera's, and clean clips."""
    name, first, filters = OTHERS[1]
    clean = read_clip(bench.clip(name), 24, first, filters)
    shot_noise = np.sqrt(4 + 0.6 * clean)
    raw = add_noise(clean, shot_noise)
    cases = {
        "Growing with brightness": raw,
        "and smoothed": add_noise(clean, shot_noise, blur=0.9),
        "or as MJPEG, q 3": compress(bench, raw, "-c:v mjpeg -q:v 3"),
        "or as MJPEG, q 8": compress(bench, raw, "-c:v mjpeg -q:v 8"),
        "or as H.264, CRF 20": compress(bench, raw, "-c:v libx264 -preset veryfast -crf 20"),
        "or as H.264, CRF 28": compress(bench, raw, "-c:v libx264 -preset veryfast -crf 28"),
    }
    rows: list[list[object]] = []
    for case, noisy in cases.items():
        scores = [psnr(denoise(bench, noisy, sigma=sigma), clean) for sigma in (0, 5, 7, 10, 14)]
        rows.append([case, psnr(noisy, clean), max(scores[1:]), scores[0]])
    print_table("A camera's noise, PSNR in dB", ["Noise", "In", "Best `sigma`", "Measured"], rows)

    clips = (read_clip(path, 16, 100, "crop='min(iw,640)':'min(ih,360)'") for path in bench.clips)
    worst = min(psnr(denoise(bench, clip), clip) for clip in clips)
    bench.targets.check("Worst clean clip against itself, dB", worst, "over", 45)


def stills(bench: VideoBench) -> None:
    """Score grey images at σ 10 beside a 3x3 Wiener filter that is told the noise."""
    scores = []
    for path in bench.images:
        clean = read_clip(path)
        noisy = add_noise(clean, 10)
        with np.errstate(divide="ignore", invalid="ignore"):
            local = psnr(wiener(noisy[0].astype(float), 3, 100), clean)
        scores.append([local, *(psnr(denoise(bench, noisy, sigma=s), clean) for s in (10, 0))])
    means = [float(mean) for mean in np.mean(scores, axis=0)]
    rows = [[path.stem, *row] for path, row in zip(bench.images, scores)] + [["Mean", *means]]
    print_table("Stills, PSNR in dB", ["Image", "Wiener", "`balanced`", "Without `sigma`"], rows)
    lead = min(means[1:]) - means[0]
    bench.targets.check("Stills: mean lead over Wiener, dB", lead, "at least", 1.5)


def make_colour_clip(bench: VideoBench, name: str, count: int) -> Path:
    """Write the start of a clip as noisy 4:2:0."""
    path = bench.scratch / f"{name}-{count}.y4m"
    noise = ["-vf", "noise=alls=18:allf=t,format=yuv420p", "-frames:v", str(count)]
    measure([*FFMPEG, "-i", f"file:{bench.clip(name)}", *noise, path])
    return path


def speed(bench: VideoBench) -> None:
    """Time the whole command on colour clips with two threads, and FFmpeg with one."""
    count, few = 90, 8
    target = bench.scratch / "out.y4m"
    rows: list[list[object]] = []
    cpu = {}
    for quality, name in zip(QUALITIES, ("flower", "webcam", "webcam")):
        source = make_colour_clip(bench, name, count)
        usage = bench.time("denoise", source, "-o", target, quality=quality, threads=2)
        cpu[quality] = 1000 * usage.cpu / count
        size = "1280x720" if name == "flower" else "640x480"
        rows.append([f"`{quality}`", size, cpu[quality], count / usage.wall, usage.peak_mb])
        if quality != "best":
            bench.targets.check(f"{quality}: frames a second", count / usage.wall, "at least", 30)

    source = make_colour_clip(bench, "webcam", few)
    start = measure([*FFMPEG, "-i", source, "-f", "null", "-"]).cpu
    for peer, options in (("nlmeans", "s=8:p=7:r=11"), ("dctdnoiz", "sigma=17:n=3")):
        usage = measure([*FFMPEG, "-i", source, "-vf", f"{peer}={options}", "-f", "null", "-"])
        cpu[peer] = 1000 * (usage.cpu - start) / few
        rows.append([f"`{peer}`", "640x480", cpu[peer], "", usage.peak_mb])
    header = ["Filter", "Size", "CPU, ms a frame", "Frames a second", "Memory, MB"]
    print_table("The cost of denoising", header, rows)
    for quality, most in (("balanced", 0.5), ("best", 1)):
        share = cpu[quality] / cpu["dctdnoiz"]
        bench.targets.check(f"{quality}: share of dctdnoiz's CPU time", share, "at most", most)
