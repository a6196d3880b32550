"""Dry signals for a scene: people who talk at once, people who take turns, and music."""

from pathlib import Path

import numpy as np
import soundfile

from signals import Array, ffmpeg, read, resample, rms

FADE_SECONDS = 0.02
MAX_CONVERSATION_SECONDS = 40


def speech(path: Path, rate: int) -> Array:
    """Return a mono recording at unit RMS."""
    samples, own_rate = read(path)
    return resample(samples[0], own_rate, rate) / rms(samples[0])


def excerpt(samples: Array, length: int, rng: np.random.Generator) -> Array:
    """Return `length` consecutive samples from anywhere."""
    start = int(rng.integers(len(samples) - length + 1))
    return samples[start:][:length]


def music(path: Path, rate: int, length: int, half: int, rng: np.random.Generator) -> Array:
    """Return a mono excerpt at unit RMS from the first or second half of a piece."""
    info = soundfile.info(path)
    seconds = length / rate + 1
    start = info.duration * (0.1 + 0.4 * half) + rng.uniform(0, 0.4 * info.duration - seconds)
    cut = ["-ss", f"{start:.2f}", "-t", f"{seconds:.2f}", "-i", str(path.resolve())]
    raw = ffmpeg(*cut, "-ac", "1", "-ar", str(rate), "-f", "f64le", "-")
    samples = np.frombuffer(raw, np.float64)[:length]
    return samples / rms(samples)


def quietest_moment(samples: Array, start: int, rate: int) -> int:
    """Return the middle of the quietest 50 ms in the second after `start`, or the very end."""
    frame = rate // 20
    if start + 2 * rate > len(samples):
        return len(samples)
    energy = (samples[start:][: 20 * frame].reshape(20, frame) ** 2).sum(axis=1)
    return start + int(energy.argmin()) * frame + frame // 2


def fade(samples: Array, rate: int) -> Array:
    """Fade both ends."""
    from_start = np.arange(len(samples)) / (FADE_SECONDS * rate)
    return np.asarray(samples * np.minimum(np.minimum(from_start, from_start[::-1]), 1))


def conversation(voices: list[Array], rate: int, rng: np.random.Generator) -> Array:
    """Deal the voices out as turns of 2 to 5 s, with slight overlaps and some pauses."""
    tracks = np.zeros((len(voices), MAX_CONVERSATION_SECONDS * rate))
    unsaid = list(voices)
    opening = list(rng.permutation(len(voices)))
    now, end, talker = rate // 2, 0, -1
    while others := [k for k, rest in enumerate(unsaid) if k != talker and len(rest)]:
        talker = int(opening.pop() if opening else rng.choice(others))
        cut = quietest_moment(unsaid[talker], round(rng.uniform(1.5, 4) * rate), rate)
        if now + cut > tracks.shape[1]:
            break
        tracks[talker, now:][:cut] += fade(unsaid[talker][:cut], rate)
        unsaid[talker], end = unsaid[talker][cut:], now + cut
        gap = rng.uniform(0.8, 2) if rng.random() < 0.25 else rng.uniform(-0.6, 0.2)
        now = end + round(gap * rate)
    return tracks[:, : end + rate // 2]
