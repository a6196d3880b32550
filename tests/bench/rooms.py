"""Play dry signals into a simulated or a measured room."""

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import signal

from acoustics import Capsule, Shoebox, reverberation_time
from layout import circle, draw_layout
from recipes import Recipe
from signals import Array, read, resample

MEASURED_ROOMS = ("SmallRoom1", "MediumRoom1", "LargeRoom1")
MEASURED_ARRAY = circle(np.zeros(3), 0.2, 8)
MEASURED_LEAD = 64  # samples kept before the direct sound


@dataclass(frozen=True)
class Recording:
    """What each capsule hears of each source."""

    images: Array  # [source, capsule, sample]
    capsules: list[Capsule]
    rt60: float  # s, measured on a response
    geometry: dict[str, object]


def convolve(dry: Array, responses: Array) -> Array:
    """Return [capsule, sample], as long as `dry`."""
    return np.asarray(signal.oaconvolve(dry[None], responses, axes=1)[:, : len(dry)])


def follow(room: Shoebox, path: Array, capsules: list[Capsule], dry: Array) -> Array:
    """Return a source's image, cross-fading linearly between the responses along its path."""
    if len(path) == 1:
        return convolve(dry, room.response(path[0], capsules))
    image = np.zeros((len(capsules), len(dry)))
    progress = np.linspace(0, len(path) - 1, len(dry))
    for step, position in enumerate(path):
        start, stop = np.searchsorted(progress, [step - 1, step + 1])
        piece = dry[start:stop] * (1 - np.abs(progress[start:stop] - step))
        heard = signal.fftconvolve(piece[None], room.response(position, capsules), axes=1)
        end = min(start + heard.shape[1], len(dry))
        image[:, start:end] += heard[:, : end - start]
    return image


def simulated(recipe: Recipe, dry: Array, rng: np.random.Generator) -> Recording:
    """Record in a shoebox room."""
    layout = draw_layout(recipe, dry.shape[1] / recipe.rate, rng)
    room = Shoebox(layout.size, rng.uniform(*recipe.rt60), recipe.rate, rng)
    images = [follow(room, path, layout.capsules, row) for path, row in zip(layout.paths, dry)]
    geometry: dict[str, object] = {
        "room_m": layout.size.round(2).tolist(),
        "pattern": layout.capsules[0].pattern,
        "mics_m": [c.position.round(3).tolist() for c in layout.capsules],
        "sources_m": [path[0].round(3).tolist() for path in layout.paths],
        "travel_m": [
            round(float(np.linalg.norm(np.diff(path, axis=0), axis=1).sum()), 2)
            for path in layout.paths
        ],
    }
    rt60 = reverberation_time(room.response(layout.paths[-1][0], layout.capsules)[0], recipe.rate)
    return Recording(np.array(images), layout.capsules, rt60, geometry)


def measured_mics(recipe: Recipe, rng: np.random.Generator) -> list[int]:
    """Choose capsules of the measured array that span the recipe's aperture."""

    def aperture(mics: tuple[int, ...]) -> float:
        points = np.array([MEASURED_ARRAY[m].position for m in mics])
        return round(float(np.linalg.norm(points[:, None] - points, axis=2).max()), 3)

    low, high = recipe.aperture
    subsets = itertools.combinations(range(len(MEASURED_ARRAY)), recipe.channels)
    fitting = [mics for mics in subsets if low <= aperture(mics) <= high]
    return list(fitting[rng.integers(len(fitting))])


def measured_response(folder: Path, room: str, place: str, rate: int) -> Array:
    """Return [capsule, tap] responses without the silence that leads the file."""
    responses, own_rate = read(folder / f"RIR_{room}_{place}.wav")
    start = np.abs(responses).argmax(axis=1).min() - MEASURED_LEAD
    return resample(responses[:, start:], own_rate, rate)


def measured(recipe: Recipe, dry: Array, folder: Path, rng: np.random.Generator) -> Recording:
    """Record in a measured room. It has two directions, so sources 2 and 3 repeat them."""
    room, mics = str(rng.choice(MEASURED_ROOMS)), measured_mics(recipe, rng)
    ranges = rng.permutation(["near", "far"]), rng.permutation(["near", "far"])
    places = [f"{ranges[k % 2][k // 2]}_Angl{'AB'[k % 2]}" for k in range(recipe.sources)]
    responses = [measured_response(folder, room, place, recipe.rate)[mics] for place in places]
    return Recording(
        np.array([convolve(row, response) for row, response in zip(dry, responses)]),
        [MEASURED_ARRAY[m] for m in mics],
        reverberation_time(responses[0][0], recipe.rate),
        {"room": room, "mics": mics, "positions": places},
    )
