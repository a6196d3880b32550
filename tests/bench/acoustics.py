"""Impulse responses of shoebox rooms for omnidirectional, cardioid and head-mounted capsules."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import signal

from signals import Array

SPEED_OF_SOUND = 343.0  # m/s
HEAD_RADIUS = 0.0875  # m
OVERSAMPLING = 8  # arrivals are interpolated linearly on a grid this much finer than the samples
IMAGE_JITTER = 0.08  # m; breaks up sweeping echoes (De Sena et al. 2015)
TREBLE_HZ = 3000.0  # above this, air and soft surfaces shorten the decay
TREBLE_RT60_SHARE = 0.7
RUMBLE_HZ = 60.0  # all images have one sign, so their sum needs a high-pass
MAX_ABSORPTION = 0.55  # beyond this, Sabine's formula gives a room far drier than was asked


@dataclass(frozen=True)
class Capsule:
    """A microphone. An ear's position is the centre of its head."""

    position: Array  # [3], m
    axis: Array  # [3], unit vector: where a cardioid or an ear points
    pattern: Literal["omni", "cardioid", "ear"] = "omni"


def impulse_train(delays: Array, gains: Array, rate: int, length: int) -> Array:
    """Return band-limited impulses at `delays` seconds."""
    size = length * OVERSAMPLING
    places = np.clip(delays * rate * OVERSAMPLING, 0, size)
    below = places.astype(np.int64)
    upper = gains * (places - below)
    fine = np.bincount(below, gains - upper, size + 2) + np.bincount(below + 1, upper, size + 2)
    return np.asarray(signal.resample_poly(fine[:size], 1, OVERSAMPLING) * OVERSAMPLING)


def receive(
    capsule: Capsule, directions: Array, delays: Array, gains: Array, rate: int, length: int
) -> Array:
    """Return a capsule's response to waves that come from `directions` [wave, 3]."""
    cosine = np.clip(directions @ capsule.axis, -1, 1)
    if capsule.pattern == "omni":
        return impulse_train(delays, gains, rate, length)
    if capsule.pattern == "cardioid":
        return impulse_train(delays, gains * (1 + cosine) / 2, rate, length)

    # The rigid sphere of Brown and Duda (1998): each wave travels round the head and passes
    # (alpha s + corner) / (s + corner) = alpha + (1 - alpha) corner / (s + corner).
    angle = np.arccos(cosine)
    detour = np.where(cosine > 0, -cosine, angle - np.pi / 2) * HEAD_RADIUS / SPEED_OF_SOUND
    alpha = 1.05 + 0.95 * np.cos(angle * 180 / 150)
    corner = 2 * SPEED_OF_SOUND / HEAD_RADIUS
    low_pass = signal.bilinear([corner], [1, corner], rate)
    flat = impulse_train(delays + detour, gains * alpha, rate, length)
    shaded = impulse_train(delays + detour, gains * (1 - alpha), rate, length)
    return np.asarray(flat + signal.lfilter(*low_pass, shaded))


def diffuse_response(capsules: list[Capsule], rate: int, rng: np.random.Generator) -> Array:
    """Return [capsule, tap] responses to a quarter second of plane waves from all around."""
    n_waves, length = 2000, rate // 4
    directions = rng.standard_normal((n_waves, 3))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    delays, gains = rng.uniform(0.02, 0.23, n_waves), rng.standard_normal(n_waves)
    leads = [directions @ (c.position - capsules[0].position) / SPEED_OF_SOUND for c in capsules]
    return np.array(
        [
            receive(capsule, directions, delays - lead, gains, rate, length)
            for capsule, lead in zip(capsules, leads)
        ]
    )


def reverberation_time(response: Array, rate: int) -> float:
    """Return RT60 in seconds, from the -5 to -25 dB stretch of Schroeder's decay curve."""
    remaining = np.cumsum(response[::-1] ** 2)[::-1] / np.sum(response**2)
    return 3 * int(np.sum((remaining < 10**-0.5) & (remaining > 10**-2.5))) / rate


class Shoebox:
    """A room by the randomised image method. Responses vary smoothly as a source moves."""

    def __init__(self, size: Array, rt60: float, rate: int, rng: np.random.Generator) -> None:
        self.size, self.rt60, self.rate = size, rt60, rate
        reach = SPEED_OF_SOUND * rt60
        spans = [np.arange(-n, n + 1) for n in np.ceil(reach / size).astype(int)]
        cells = np.stack(np.meshgrid(*spans), axis=-1).reshape(-1, 3)
        cells = cells[np.linalg.norm(cells * size, axis=1) < reach]
        bounces = np.abs(cells).sum(axis=1)
        jitter = rng.uniform(-IMAGE_JITTER, IMAGE_JITTER, cells.shape) * (bounces > 0)[:, None]
        self._mirror = 1 - 2 * (cells % 2)
        self._offset = (cells + cells % 2) * size + jitter
        surface = 2 * float(size @ np.roll(size, 1))
        absorption = min(0.161 * float(size.prod()) / (surface * rt60), MAX_ABSORPTION)
        self._reflection = (1 - absorption) ** (bounces / 2)

    def response(self, source: Array, capsules: list[Capsule]) -> Array:
        """Return [capsule, tap] responses to a point source."""
        length = round(self.rt60 * self.rate)
        images = self._offset + self._mirror * source
        rows = []
        for capsule in capsules:
            rays = images - capsule.position
            distances = np.sqrt(np.einsum("ij,ij->i", rays, rays))
            delays, gains = distances / SPEED_OF_SOUND, self._reflection / distances
            directions = rays / distances[:, None]
            rows.append(receive(capsule, directions, delays, gains, self.rate, length))
        return self._colour(np.array(rows))

    def _colour(self, responses: Array) -> Array:
        """Let the treble die sooner, and remove the rumble."""
        low_pass = signal.butter(2, TREBLE_HZ, fs=self.rate, output="sos")
        bass = signal.sosfiltfilt(low_pass, responses)
        times = np.arange(responses.shape[1]) / self.rate
        extra_decay = 10 ** (-3 * times / self.rt60 * (1 / TREBLE_RT60_SHARE - 1))
        high_pass = signal.butter(2, RUMBLE_HZ, "highpass", fs=self.rate, output="sos")
        return np.asarray(signal.sosfilt(high_pass, bass + (responses - bass) * extra_decay))
