"""Recordings as real hardware makes them, each beside the clean one."""

import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal
from scipy.optimize import linear_sum_assignment

from bench import Bench
from cases import Case
from product import Usage
from report import print_table
from signals import Array, amplitude, ffmpeg, read, resample, rms, write

CASES = ("inst_2x2", "room_2x2_short", "room_3x3_mid", "over_4x2")
RATES = (8000, 44100, 48000, 96000)
MOST_LOSS = 1  # dB
STEP = 2.0**-15  # of 16 bits


@dataclass(frozen=True)
class Variant:
    """A recording, and what must be said of it. libsndfile's plain WAV has no channel mask."""

    name: str
    samples: Array
    rate: int
    subtype: str = "FLOAT"
    message: str | None = None


def coded(channel: Array, rate: int) -> Array:
    """Return one channel after AAC at 64 kb/s."""
    with tempfile.TemporaryDirectory() as folder:
        plain, lossy = Path(folder, "plain.wav"), Path(folder, "lossy.m4a")
        write(plain, channel[None], rate)
        ffmpeg("-i", plain, "-b:a", "64k", lossy)
        return np.frombuffer(ffmpeg("-i", lossy, "-f", "f64le", "-"))[: len(channel)]


def extra_channels(mix: Array, rate: int) -> Iterator[Variant]:
    """Insert a useless channel first, second or last."""
    noise, last = np.random.default_rng(1).standard_normal(mix.shape[1]), len(mix)
    rumble = signal.lfilter([1], [1, -0.98], noise)
    extras = [
        ("zeros", 0, 0 * noise, "is dead"),
        ("a constant", 1, 0 * noise + 0.01, "is dead"),
        ("dither", 0, STEP * np.round(noise / 2), "is dead"),
        ("a duplicate", 1, mix[0], "is a duplicate"),
        ("an inverted duplicate at -10 dB", last, -0.3 * mix[0], "is a duplicate"),
        ("a duplicate 3 samples late", 0, np.pad(mix[-1], (3, 0))[:-3], "is a duplicate"),
        ("a duplicate through AAC", 1, coded(mix[0], rate), "is a duplicate"),
        ("a duplicate through AAC", 0, coded(mix[0], rate), "is a duplicate"),
        ("the mean", 0, mix.mean(axis=0), "is a mixdown"),
        ("half the sum of two", last, (mix[0] + mix[1]) / 2, "is a mixdown"),
        ("white noise", 0, rms(mix) * noise, "holds only noise"),
        ("rumble at +6 dB", 1, 2 * rms(mix) * rumble / rms(rumble), "holds only noise"),
    ]
    for name, place, channel, reason in extras:
        samples, message = np.insert(mix, place, channel, 0), f"channel {place}, which {reason}"
        where = "last" if place == last else ("first", "second")[place]
        yield Variant(f"{name}, {where}", samples, rate, "PCM_16", message)


def levels_and_formats(mix: Array, rate: int) -> Iterator[Variant]:
    """Change what should not matter."""
    is_first = np.arange(len(mix))[:, None] == 0
    yield Variant("first microphone at -20 dB", mix * np.where(is_first, 0.1, 1), rate)
    yield Variant("the others at -20 dB", mix * np.where(is_first, 1, 0.1), rate)
    yield Variant("opposite polarity", mix * np.where(is_first, 1, -1), rate)
    yield Variant("-60 dBFS, 24-bit", mix * amplitude(-60) / rms(mix), rate, "PCM_24")
    yield Variant("-100 dBFS, float", mix * amplitude(-100) / rms(mix), rate)
    yield Variant("24-bit", mix, rate, "PCM_24")
    for other in RATES:
        yield Variant(f"{other} Hz", resample(mix, rate, other), other)


def measure(
    bench: Bench, case: Case, program: Callable[..., Usage], latency: int, wrong: list[str]
) -> dict[str, float]:
    """Return each variant's gain in SDR over the clean recording. Both are scored at the lower of
    their rates, and at a short latency on the second half. Wrong messages go into `wrong`."""
    (mix, rate), refs = read(case.mix), read(case.refs)[0]
    source, target = bench.scratch / "input.wav", bench.scratch / "output.wav"

    def separate(variant: Variant) -> Array:
        write(source, variant.samples, variant.rate, variant.subtype)
        usage = program(source, target, **bench.settings(case.sources, latency=latency))
        said = usage.stdout + usage.stderr
        if ((variant.message or "Left out") in said) != (variant.message is not None):
            print(f"{case.name} with {variant.name}: wrong message: {said!r}", file=sys.stderr)
            wrong.append(variant.name)
        return read(target)[0]

    def score(output: Array, other_rate: int) -> float:
        """The references pass through the other rate too, and lose the same band edge."""
        common = min(rate, other_rate)
        wanted = resample(resample(refs, rate, other_rate), other_rate, common)
        span = slice(wanted.shape[1] // 2 if latency >= 0 else 0, wanted.shape[1])
        table = bench.scorer.sdr(wanted[:, span], resample(output, other_rate, common)[:, span])
        return float(table[linear_sum_assignment(table, maximize=True)].mean())

    clean = separate(Variant("nothing", mix, rate, "PCM_16"))
    baselines = {other: score(resample(clean, rate, other), other) for other in (rate, *RATES)}
    return {
        variant.name: score(separate(variant), variant.rate) - baselines[variant.rate]
        for variant in (*extra_channels(mix, rate), *levels_and_formats(mix, rate))
    }


def compare(bench: Bench, latency: int = -1) -> None:
    """A few of the given cases, through the command and the element."""
    cases = [case for case in bench.given if case.name in CASES]
    title = f"Hardware, {latency} ms" if latency >= 0 else "Hardware"
    for name, program in (("command", bench.product.command), ("element", bench.product.element)):
        wrong: list[str] = []
        columns = [measure(bench, case, program, latency, wrong) for case in cases]
        rows = [[variant, *(column[variant] for column in columns)] for variant in columns[0]]
        header = ["Recording", *(case.name for case in cases)]
        print_table(f"{title}, {name}: SDR less the clean recording's, dB", header, rows)
        loss = -min(min(column.values()) for column in columns)
        bench.targets.check(f"{title}, {name}: worst loss, dB", loss, "at most", MOST_LOSS)
        bench.targets.check(f"{title}, {name}: wrong messages", len(wrong), "at most", 0)
