#!/usr/bin/env python3
"""Generate separation cases: mix.flac, refs.flac and case.json in OUT/GROUP/KIND_N/.

The groups "tune" and "held" share recipes, but no talker, simulated room or stretch of music.
Their refs.flac holds each source's image at microphone 0. In "bleed" each talker has a
microphone, and channel n of refs.flac is talker n's image at microphone n. "spare/tune" and
"spare/held" are divided like the first two, and have more microphones than talkers.
"""

import argparse
import json
import tempfile
import zlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal

import material
import rooms
from acoustics import Capsule, diffuse_response
from recipes import BLEED, SCENES, SPARE, Recipe
from signals import Array, amplitude, ffmpeg, read, rms, write

GROUPS = {"tune": SCENES, "held": SCENES, "bleed": BLEED, "spare/tune": SPARE, "spare/held": SPARE}
PEAK = 0.7


@dataclass(frozen=True)
class Stock:
    """What a group's cases are made from."""

    talkers: list[Path]
    pieces: list[Path]
    half: int  # of each piece of music
    responses: Path


def dry_signals(recipe: Recipe, stock: Stock, rng: np.random.Generator) -> tuple[Array, list[str]]:
    """Return [source, sample] signals, each at unit RMS while it sounds, and their names."""
    n_talkers = recipe.sources - recipe.pieces
    talkers = [stock.talkers[k] for k in rng.permutation(len(stock.talkers))[:n_talkers]]
    pieces = [stock.pieces[k] for k in rng.permutation(len(stock.pieces))[: recipe.pieces]]
    names = [path.stem for path in talkers + pieces]
    voices = [material.speech(path, recipe.rate) for path in talkers]
    if recipe.turns:
        return material.conversation(voices, recipe.rate, rng), names
    length = int(rng.integers(10, 16)) * recipe.rate
    rows = [material.excerpt(voice, length, rng) for voice in voices]
    rows += [material.music(path, recipe.rate, length, stock.half, rng) for path in pieces]
    return np.array(rows), names


def balance(recipe: Recipe, dry: Array, images: Array, rng: np.random.Generator) -> Array:
    """Set the sources' loudness and the microphones' gains."""
    levels_db = rng.uniform(-1.5, 1.5, recipe.sources)
    if recipe.sources > 1:
        levels_db[-1] = levels_db[:-1].mean() - rng.uniform(*recipe.quieter_db)
    scales = 10 ** (levels_db / 20)
    if recipe.array != "close":
        scales *= [rms(row) / rms(image) for row, image in zip(dry, images)]
    spread_db = 6 if recipe.array == "close" else 1
    gains = 10 ** (rng.uniform(-spread_db, spread_db, recipe.channels) / 20)
    return np.asarray(images * scales[:, None, None] * gains[:, None])


def diffuse_noise(
    capsules: list[Capsule], rate: int, length: int, rng: np.random.Generator
) -> Array:
    """Return [capsule, sample] noise from all around at unit RMS, falling off above 500 Hz."""
    tilt = signal.butter(1, 500, fs=rate)
    noise = np.zeros((len(capsules), length))
    for _ in range(4 * len(capsules)):  # enough independent fields for a covariance of full rank
        hiss = signal.lfilter(*tilt, rng.standard_normal(length + rate))
        noise += rooms.convolve(hiss, diffuse_response(capsules, rate, rng))[:, rate:]
    return noise / rms(noise)


def through_aac(mix: Array, rate: int) -> Array:
    """Encode at 128 kb/s and decode. The MP4 edit list takes out the encoder's delay."""
    with tempfile.TemporaryDirectory() as folder:
        clean, coded, decoded = (Path(folder, name) for name in ("a.wav", "b.m4a", "c.wav"))
        write(clean, mix, rate, "FLOAT")
        ffmpeg("-i", clean, "-c:a", "aac", "-b:a", "128k", coded)
        ffmpeg("-i", coded, "-c:a", "pcm_f32le", decoded)
        return read(decoded)[0][:, : mix.shape[1]]


def make_case(folder: Path, recipe: Recipe, stock: Stock, rng: np.random.Generator) -> None:
    """Write one case."""
    dry, names = dry_signals(recipe, stock, rng)
    if recipe.array == "measured":
        recording = rooms.measured(recipe, dry, stock.responses, rng)
    else:
        recording = rooms.simulated(recipe, dry, rng)
    images = balance(recipe, dry, recording.images, rng)
    own = np.arange(recipe.sources)
    refs = images[own, own] if recipe.array == "close" else images[:, 0]

    mix = images.sum(axis=0)
    level, snr_db = rms(mix), {"sensor": round(rng.uniform(40, 60), 1)}
    mix += rng.standard_normal(mix.shape) * level / amplitude(snr_db["sensor"])
    if recipe.diffuse_snr_db:
        snr_db["diffuse"] = round(rng.uniform(*recipe.diffuse_snr_db), 1)
        noise = diffuse_noise(recording.capsules, recipe.rate, mix.shape[1], rng)
        mix += noise * level / amplitude(snr_db["diffuse"])
    scale = PEAK / max(np.abs(mix).max(), np.abs(refs).max())
    mix, refs = mix * scale, refs * scale

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "peers.json").unlink(missing_ok=True)
    write(folder / "mix.flac", through_aac(mix, recipe.rate) if recipe.aac else mix, recipe.rate)
    write(folder / "refs.flac", refs, recipe.rate)
    description = {
        "kind": recipe.kind,
        "rate": recipe.rate,
        "channels": recipe.channels,
        "sources": recipe.sources,
        "seconds": round(mix.shape[1] / recipe.rate, 2),
        "rt60": round(recording.rt60, 2),
        "signals": names,
        "turns": recipe.turns,
        "snr_db": snr_db,
        "geometry": recording.geometry,
    }
    (folder / "case.json").write_text(json.dumps(description, indent=1) + "\n")


def make_group(out: Path, group: str, data: Path, pieces: list[Path], seed: int) -> None:
    """Write a group's cases. Each has its own random stream, seeded by its name."""
    half, talkers = int(group.endswith("held")), sorted((data / "dry").glob("*.flac"))
    own_talkers = talkers if group == "bleed" else talkers[half::2]
    stock = Stock(own_talkers, pieces, half, data / "responses")
    counts: Counter[str] = Counter()
    for recipe in GROUPS[group]:
        name = f"{group}/{recipe.kind}_{counts[recipe.kind]}"
        counts[recipe.kind] += 1
        rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
        make_case(out / name, recipe, stock, rng)
        print(name, flush=True)


def main() -> None:
    """Parse the command line and generate."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="folder with dry/ and responses/")
    parser.add_argument("music", type=Path, help="folder with three or more MP3 files")
    parser.add_argument("out", type=Path)
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    pieces = sorted(options.music.glob("*.mp3"))
    if len(pieces) < 3:
        parser.error(f"{options.music} needs three MP3 files")
    if len(list((options.data / "dry").glob("*.flac"))) < 8:
        parser.error(f"{options.data / 'dry'} needs eight FLAC files, each one talker for 15 s")
    for group in options.groups:
        make_group(options.out, group, options.data, pieces, options.seed)


if __name__ == "__main__":
    main()
