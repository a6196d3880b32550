"""Hours of four channels at 48 kHz: memory, time, steady channels and a valid large file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from bench import Bench
from meeting import TALKER_RMS, Meeting
from product import Usage
from report import print_table
from signals import Array, ffmpeg

RATE = 48000
AUDIBLE_RMS = TALKER_RMS / 3  # a talker below this over a block is not judged in it
MAX_SLOWDOWN = 1.2  # of the time per second of audio, between a tenth of the length and all of it


def si_sdr(refs: Array, estimates: Array) -> Array:
    """Return the [reference, estimate] table of scale-invariant SDR in dB."""
    energies = np.outer((refs**2).sum(axis=1), (estimates**2).sum(axis=1))
    share = np.clip((refs @ estimates.T) ** 2 / (energies + 1e-300), 1e-10, 1 - 1e-10)
    return np.asarray(10 * np.log10(share / (1 - share)))


def follow_talkers(meeting: Meeting, output: Path) -> tuple[int, int, float]:
    """Return the blocks of speech judged, those off their talker's channel, and the median SI-SDR.

    A talker's channel is the one that holds them best most often. Talkers who share one are astray
    throughout.
    """
    wins = np.zeros((meeting.n_talkers, meeting.n_talkers), dtype=int)
    scores: list[float] = []
    for k, block in enumerate(soundfile.blocks(output, meeting.block_length)):
        start = k * meeting.block_length
        refs = meeting.images(start, start + len(block))[:, 0]
        talkers = np.flatnonzero(refs.std(axis=1) > AUDIBLE_RMS)
        table = si_sdr(refs[talkers], block.T)
        wins[talkers, table.argmax(axis=1)] += 1
        scores.extend(table.max(axis=1))
    homes = wins.argmax(axis=1)
    at_home = wins.max(axis=1)[np.bincount(homes)[homes] == 1].sum()
    return int(wins.sum()), int(wins.sum() - at_home), float(np.median(scores))


def missing_frames(meeting: Meeting, output: Path) -> int:
    """Return how far the length is off for libsndfile, plus the last second's for FFmpeg."""
    last_second = f"{meeting.length / RATE - 1:.6f}"
    tail = ffmpeg("-ss", last_second, "-i", output, "-af", "pan=mono|c0=c0", "-f", "u8", "-")
    return abs(int(soundfile.info(output).frames) - meeting.length) + abs(len(tail) - RATE)


def run_element(bench: Bench, source: Path, target: Path, **settings: object) -> Usage:
    """Feed the element raw samples, as wavparse does not read past 2 GiB exactly."""
    raw = source.with_suffix(".raw")
    ffmpeg("-i", source, "-f", "s16le", raw)
    decoder = f"rawaudioparse pcm-format=s16le sample-rate={RATE} num-channels={Meeting.n_mics}"
    usage = bench.product.element(raw, target, decoder=decoder, **settings)
    raw.unlink()
    return usage


def long(bench: Bench) -> None:
    """The output is in floats, to pass 4 GiB."""
    meeting = Meeting(bench.data, RATE, bench.long_minutes * 60)
    whole, tenth = bench.scratch / "whole.wav", bench.scratch / "tenth.wav"
    meeting.write(whole, meeting.length)
    meeting.write(tenth, meeting.length // 10)
    settings, check, rows = bench.settings(meeting.n_talkers), bench.targets.check, []
    runs: list[tuple[str, Callable[..., Usage], Path]] = [
        ("command", partial(bench.product.command, format="f32"), bench.scratch / "output.wav"),
        ("element", partial(run_element, bench), bench.scratch / "output.rf64"),
    ]
    for name, run, output in runs:
        short, full = run(tenth, output, **settings), run(whole, output, **settings)
        gib, missing = output.stat().st_size / 2**30, missing_frames(meeting, output)
        judged, astray, median = follow_talkers(meeting, output)
        output.unlink()
        times = [full.wall, full.cpu, short.cpu]
        rows.append([name, round(full.peak_mb), *times, f"{astray} of {judged}", median, gib])
        what, slowdown = f"Long, {name}", full.cpu / (10 * short.cpu)
        check(f"{what}: peak memory, MB", full.peak_mb, "at most", 500)
        check(f"{what}: CPU time over ten times a tenth's", slowdown, "at most", MAX_SLOWDOWN)
        check(f"{what}: blocks with a talker off their channel", astray, "at most", 0)
        check(f"{what}: output, GiB", gib, "over", 4)
        check(f"{what}: frames that readers miss", missing, "at most", 0)
    whole.unlink()
    tenth.unlink()
    header = ["Run", "Peak MB", "Wall s", "CPU s", "CPU s on a tenth", "10 s blocks astray"]
    header += ["Median SI-SDR, dB", "Output GiB"]
    print_table(f"{bench.long_minutes:g} minutes of 4 channels at 48 kHz", header, rows)
