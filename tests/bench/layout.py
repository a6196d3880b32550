"""Where a scene's microphones and sources are, and how the sources move."""

import itertools
from dataclasses import dataclass

import numpy as np

from acoustics import Capsule
from recipes import Recipe
from signals import Array

WALL_MARGIN = 0.3  # m
MIN_SEPARATION = np.radians(25)
PATH_STEP = 0.02  # m between responses on a walk: half a wavelength at 8 kHz
SWAY_STEP = 0.25  # s between responses of a swaying talker


@dataclass(frozen=True)
class Layout:
    """A room's size, its capsules, and each source's [step, 3] path at even steps in time."""

    size: Array
    capsules: list[Capsule]
    paths: list[Array]


def heading(azimuth: float) -> Array:
    """Return a horizontal unit vector."""
    return np.array([np.cos(azimuth), np.sin(azimuth), 0.0])


def circle(centre: Array, diameter: float, count: int, azimuth: float = 0) -> list[Capsule]:
    """Return omnidirectional capsules evenly spaced on a horizontal circle."""
    axes = [heading(azimuth + 2 * np.pi * k / count) for k in range(count)]
    return [Capsule(centre + axis * diameter / 2, axis) for axis in axes]


def array(recipe: Recipe, centre: Array, front: float, rng: np.random.Generator) -> list[Capsule]:
    """Return the capsules of an array that faces the azimuth `front`."""
    aperture, left = rng.uniform(*recipe.aperture), heading(front + np.pi / 2)
    if recipe.array == "head":
        return [Capsule(centre, side * left, "ear") for side in (1, -1)]
    if recipe.array == "xy":  # the capsules cross: each points to the side that it is not on
        return [
            Capsule(
                centre - side * left * aperture / 2, heading(front + side * np.pi / 4), "cardioid"
            )
            for side in (1, -1)
        ]
    return circle(centre, aperture, recipe.channels, front + np.pi / 2)


def walk(start: Array, seconds: float, rng: np.random.Generator) -> Array:
    """Return a path to and fro along a line of 1 to 2 m, at 0.1 to 0.5 m/s."""
    reach, speed = rng.uniform(1, 2), rng.uniform(0.1, 0.5)
    covered = np.arange(0, speed * seconds, PATH_STEP)
    along = reach - np.abs(covered % (2 * reach) - reach)
    return start + np.outer(along, heading(rng.uniform(0, 2 * np.pi)))


def sway(start: Array, seconds: float, rng: np.random.Generator) -> Array:
    """Return a path that swings by 2 to 4 cm each way, and less in height, every 3 to 8 s."""
    cycles = np.arange(0, seconds, SWAY_STEP)[:, None] / rng.uniform(3, 8, 3) + rng.random(3)
    return np.asarray(start + np.sin(2 * np.pi * cycles) * rng.uniform(0.02, 0.04, 3) * [1, 1, 0.3])


def around_array(
    recipe: Recipe, size: Array, seconds: float, rng: np.random.Generator
) -> Layout | None:
    """Try to put the sources 0.7 to 2.5 m from an array and at least 25 degrees apart."""
    centre = np.append(size[:2] * rng.uniform(0.3, 0.7, 2), rng.uniform(1.0, 1.5))
    front = rng.uniform(0, 2 * np.pi)
    capsules = array(recipe, centre, front, rng)
    half_field = np.radians(80 if recipe.channels == 2 else 180)  # a pair confuses front and back
    paths = []
    for k in range(recipe.sources):
        start = centre + heading(front + rng.uniform(-1, 1) * half_field) * rng.uniform(0.7, 2.5)
        start[2] = rng.uniform(1.1, 1.7)
        if recipe.motion == "sway":
            paths.append(sway(start, seconds, rng))
        elif recipe.motion == "walk" and k == 0:
            paths.append(walk(start, seconds, rng))
        else:
            paths.append(start[None])

    offsets = [(p - centre)[:, :2] @ [1, 1j] * np.exp(-1j * front) for p in paths]
    points = np.vstack(paths)
    fits = (
        all(np.all((abs(z) > 0.7) & (abs(z) < 2.5)) for z in offsets)
        and all(np.all(abs(np.angle(z)) <= half_field) for z in offsets)
        and all(
            abs(np.angle(a / b)).min() > MIN_SEPARATION
            for a, b in itertools.combinations(offsets, 2)
        )
        and all(np.linalg.norm(points - c.position, axis=1).min() > 0.5 for c in capsules)
    )
    return Layout(size, capsules, paths) if fits else None


def around_table(recipe: Recipe, size: Array, rng: np.random.Generator) -> Layout | None:
    """Try to seat talkers 0.8 to 2 m apart, each behind a microphone of their own."""
    centre = np.append(size[:2] * rng.uniform(0.4, 0.6, 2), 1.2)
    seats = [
        centre + heading(rng.uniform(0, 2 * np.pi)) * rng.uniform(0.5, 1)
        for _ in range(recipe.sources)
    ]
    if any(np.linalg.norm(a - b) < 0.8 for a, b in itertools.combinations(seats, 2)):
        return None
    capsules = []
    for seat in seats:
        axis = (seat - centre) / np.linalg.norm(seat - centre) + [0, 0, 0.6]
        axis /= np.linalg.norm(axis)
        capsules.append(Capsule(seat - axis * rng.uniform(*recipe.aperture), axis))
    return Layout(size, capsules, [seat[None] for seat in seats])


def draw_layout(recipe: Recipe, seconds: float, rng: np.random.Generator) -> Layout:
    """Draw layouts until one meets the recipe and lies inside its room."""
    while True:
        size = rng.uniform([4, 3.5, 2.5], [9, 7, 3.5])
        if recipe.array == "close":
            layout = around_table(recipe, size, rng)
        else:
            layout = around_array(recipe, size, seconds, rng)
        if layout:
            points = np.vstack(layout.paths + [c.position for c in layout.capsules])
            if np.all((points > WALL_MARGIN) & (points < size - WALL_MARGIN)):
                return layout
