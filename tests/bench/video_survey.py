"""Every element and subcommand: small and large, long, at each kernel level and on two threads."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import numpy as np
from product import Usage, measure
from report import print_table
from scipy import fft
from video_bench import VideoBench, read_clip

LEVELS = ("baseline", "avx2", "avx512")
RATE = 30
SPEECH = Path(__file__).parents[2] / "samples" / "two-talkers.flac"


@dataclass(frozen=True)
class Media:
    """A raw film and a recording of four microphones, made for one size of job."""

    film: Path
    sound: Path


Job = Callable[[VideoBench, Media, int], Usage]


def make_media(bench: VideoBench, size: str, n_frames: int, seconds: int) -> Media:
    """Turn and loop a clip, so that nothing was tuned on these very pixels."""
    media = Media(*(bench.scratch / f"{size}-{n_frames}.{end}" for end in ("avi", "wav")))
    loop = ["ffmpeg", "-nostdin", "-stream_loop", "-1", "-i"]
    picture = f"-c:v rawvideo -vf vflip,scale={size},setpts=N/{RATE}/TB -r {RATE}"
    picture += f" -frames:v {n_frames}"
    measure([*loop, f"file:{bench.clip('bikes')}", *picture.split(), media.film])
    mix = "pan=4c|c0=c0|c1=c1|c2=c0|c3=c1,adelay=0|0|3000|3000,pan=4c" + "".join(
        f"|c{c}=0.6*c{c}+0.3*c{(c + 2) % 4}" for c in range(4)
    )
    measure([*loop, f"file:{SPEECH}", "-af", mix, "-ar", "48000", "-t", str(seconds), media.sound])
    return media


def video(line: str) -> Job:
    """Return the job of a launch line, in which {} stands for the threads."""
    return lambda bench, media, threads: bench.launch(
        "filesrc", media.film, "! avidemux !", line.format(f"threads={threads}"),
        "! fakesink",
    )


def audio(element: str) -> Job:
    """Return the job of an audio element."""
    return lambda bench, media, threads: bench.launch(
        "filesrc", media.sound, f"! wavparse ! {element} threads={threads} ! fakesink"
    )


def command(words: str) -> Job:
    """Return the job of a subcommand. Words with a dot are files in the scratch folder."""

    def job(bench: VideoBench, media: Media, threads: int) -> Usage:
        names: dict[str, str | Path] = {"FILM": media.film, "SOUND": media.sound}
        parts = [bench.scratch / w if "." in w else names.get(w, w) for w in words.split()]
        return bench.effcode(*parts, **({} if "show" in words else {"threads": threads}))

    return job


def store(bench: VideoBench, media: Media, threads: int) -> Usage:
    """Run featuresink."""
    line = f"! avidemux ! videowhiten threads={threads} ! featuresink overwrite=true"
    return bench.launch("filesrc", media.film, line, bench.scratch / "out.npy")


JOBS: dict[str, Job] = {
    "audiowhiten": audio("audiowhiten"),
    "audioseparate": audio("audioseparate"),
    "videowhiten": video("videowhiten {}"),
    "sparsecode": video("sparsecode {}"),
    "sparsedenoise": video("sparsedenoise {}"),
    "slowfeatures": video("slowfeatures {}"),
    "stereocca": video("stereocca {}"),
    "patchbasis": video("patchbasis {}"),
    "variancecode": video("variancecode {}"),
    "bilinearcode": video("bilinearcode {}"),
    "scenestats": video("scenestats {}"),
    "scenesynth": video("scenesynth {}"),
    "videowhiten ! featureview": video("videowhiten {} ! featureview"),
    "videowhiten ! featuresink": store,
    "effcode separate": command("separate SOUND -o out.wav"),
    "effcode learn pca": command("learn pca FILM -o pca.safetensors"),
    "effcode apply": command("apply pca.safetensors FILM -o out.npy"),
    "effcode show": command("show pca.safetensors -o out.png"),
    "effcode whiten": command("whiten FILM -o out.y4m"),
    "effcode denoise": command("denoise FILM -o out.y4m"),
    "effcode synth": command("synth FILM -o out.y4m"),
    "effcode stats": command("stats FILM"),
    "effcode compare": command("compare FILM"),
}


def find_levels(bench: VideoBench) -> tuple[str, ...]:
    """Return the kernel levels that this machine runs."""
    version = measure([bench.product.build / "tools" / "effcode", "--version"]).stdout
    return LEVELS[: 1 + next(i for i, level in enumerate(LEVELS) if level in version)]


def run_sizes(bench: VideoBench) -> None:
    """Time one frame or second, which is mostly starting, and a large job."""
    tiny, large = make_media(bench, "64x48", 1, 1), make_media(bench, "1280x720", RATE, 60)
    levels, rows = find_levels(bench), []
    for name, job in JOBS.items():
        start, by_level = job(bench, tiny, 1), []
        for level in levels:
            with mock.patch.dict(os.environ, EFFCODE_CPU=level):
                by_level.append(job(bench, large, 1))
        two = job(bench, large, 2)
        times = [usage.cpu for usage in by_level]
        rows.append([name, start.cpu, *times, by_level[-1].wall / two.wall, round(two.peak_mb)])
    header = ["Job", "Tiny", *levels, "Two threads, times as fast", "Peak MB"]
    print_table("CPU seconds: 1 s of 1280x720, or 60 s of 4 channels at 48 kHz", header, rows)


def run_lengths(bench: VideoBench) -> None:
    """Compare a job with one ten times as long."""
    short, long = (make_media(bench, "176x144", 4 * RATE * n, 70 * n) for n in (1, 10))
    rows = []
    for name, job in JOBS.items():
        first, second = job(bench, short, 2), job(bench, long, 2)
        growth = second.cpu / first.cpu
        rows.append([name, first.cpu, growth, round(first.peak_mb), round(second.peak_mb)])
        bench.targets.check(f"{name}: time at ten times the length", growth, "at most", 10)
    header = ["Job", "CPU seconds", "Ten times as long: times that", "Peak MB", "Then"]
    print_table("4 s of 176x144, or 70 s of sound", header, rows)


def run_whitening(bench: VideoBench) -> None:
    """Time the whole whitener beside the retina filter alone, by SciPy's cosine transform."""
    rows = []
    for size in ("640x480", "1920x1080"):
        media = make_media(bench, size, 3 * RATE, 1)
        frames = read_clip(media.film)
        radius = np.hypot(*np.ix_(*(np.arange(n) / (2 * n) for n in frames.shape[1:])))
        gains = (radius * np.exp(-((radius / 0.4) ** 4))).astype(np.float32)
        start = time.process_time()
        for frame in frames:
            fft.idctn(fft.dctn(frame.astype(np.float32)) * gains)
        peer = time.process_time() - start
        idle, busy = (
            min(video(line)(bench, media, 1).cpu for _ in range(bench.repeats))
            for line in ("identity", "videowhiten {}")
        )
        rows.append([size, *(1000 * cpu / len(frames) for cpu in (busy - idle, peer))])
    print_table("Whitening, CPU ms a frame", ["Size", "videowhiten", "SciPy"], rows)
