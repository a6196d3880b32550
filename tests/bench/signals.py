"""Array type and sound-file access shared by the benchmark. Signals are [channel, sample]."""

import math
import subprocess
from pathlib import Path

import numpy as np
import numpy.typing as npt
import soundfile
from scipy import signal

Array = npt.NDArray[np.float64]


def read(path: Path) -> tuple[Array, int]:
    """Return a sound file and its rate."""
    samples, rate = soundfile.read(path, always_2d=True)
    return np.ascontiguousarray(samples.T), rate


def write(path: Path, samples: Array, rate: int, subtype: str = "PCM_16") -> None:
    """Write a sound file in the container that its suffix names."""
    soundfile.write(path, samples.T, rate, subtype=subtype)


def ffmpeg(*arguments: str | Path) -> bytes:
    """Run FFmpeg and return what it wrote to its standard output."""
    command = ["ffmpeg", "-nostdin", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def resample(samples: Array, rate: int, new_rate: int) -> Array:
    """Change the rate along the last axis, without delay."""
    common = math.gcd(rate, new_rate)
    return np.asarray(signal.resample_poly(samples, new_rate // common, rate // common, axis=-1))


def rms(samples: Array) -> float:
    """Return the root mean square of all samples."""
    return float(np.sqrt(np.mean(samples**2)))


def amplitude(decibels: float) -> float:
    """Return the amplitude ratio of a level difference."""
    return float(10 ** (decibels / 20))
