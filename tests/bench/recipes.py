"""The scenes that the benchmark generates. A seed supplies whatever a recipe leaves open."""

from dataclasses import dataclass
from typing import Literal

Span = tuple[float, float]


@dataclass(frozen=True)
class Recipe:
    """One kind of scene. A span is a range to draw from."""

    kind: str
    array: Literal["omni", "measured", "head", "xy", "close"]
    channels: int = 2
    sources: int = 2
    aperture: Span = (0.03, 0.10)  # m across the array; from talker to capsule when "close"
    rt60: Span = (0.15, 0.7)  # s; a measured room has its own
    rate: int = 16000
    pieces: int = 0  # how many of the sources are music
    turns: bool = False
    motion: Literal["still", "walk", "sway"] = "still"
    quieter_db: Span = (0, 3)  # the last source against the others
    diffuse_snr_db: Span | None = None
    aac: bool = False


ADJACENT = (0.07, 0.08)  # neighbours on the measured array
ACROSS = (0.14, 0.20)
WIDE = (0.5, 2.0)
CLOSE = (0.1, 0.4)
DRY = (0.15, 0.4)
NOISY = (15.0, 25.0)

SCENES = [
    Recipe("compact", "omni"),
    Recipe("compact", "measured", aperture=ADJACENT),
    Recipe("compact", "omni", 3, 3, aperture=(0.06, 0.10), rt60=DRY),
    Recipe("compact", "measured", 4, 4, aperture=ACROSS),
    Recipe("wide", "omni", aperture=WIDE, diffuse_snr_db=NOISY),
    Recipe("wide", "omni", 3, 3, aperture=WIDE),
    Recipe("wide", "omni", 4, 4, aperture=WIDE, rt60=DRY),
    Recipe("head", "head", rt60=DRY),
    Recipe("head", "head", rt60=(0.4, 0.7)),
    Recipe("xy", "xy", aperture=(0, 0)),
    Recipe("xy", "xy", aperture=(0.01, 0.02)),
    Recipe("turns", "omni", turns=True, diffuse_snr_db=(25, 30)),
    Recipe("turns", "measured", 3, 3, aperture=ACROSS, turns=True),
    Recipe("turns", "omni", 3, 3, aperture=(0.08, 0.5), turns=True),
    Recipe("walk", "omni", rt60=DRY, motion="walk"),
    Recipe("walk", "omni", aperture=(0.15, 0.6), rt60=DRY, motion="walk"),
    Recipe("sway", "omni", rt60=DRY, motion="sway"),
    Recipe("sway", "omni", aperture=(0.15, 0.6), rt60=(0.3, 0.5), motion="sway"),
    Recipe("unequal", "omni", quieter_db=(10, 15)),
    Recipe("unequal", "measured", aperture=ACROSS, quieter_db=(10, 15)),
    Recipe("music", "measured", aperture=ACROSS, pieces=1),
    Recipe("music", "omni", aperture=(0.05, 0.5), pieces=2),
    Recipe("music", "omni", 3, 3, aperture=(0.1, 0.5), rt60=DRY, pieces=3),
    Recipe("aac", "omni", aperture=(0.08, 0.15), rate=48000, aac=True),
    Recipe("aac", "measured", aperture=ACROSS, aac=True),
    Recipe("spare", "omni", 4, 2, diffuse_snr_db=NOISY),
    Recipe("spare", "omni", 4, 3, aperture=(0.1, 0.5)),
    Recipe("spare", "measured", 6, 2, aperture=ACROSS, diffuse_snr_db=NOISY),
]

# More microphones than talkers, for counting them.
SPARE = [
    Recipe("one", "omni", 2, 1),
    Recipe("one", "measured", 2, 1, aperture=ACROSS, diffuse_snr_db=NOISY),
    Recipe("one", "head", 2, 1),
    Recipe("one", "omni", 4, 1, aperture=WIDE, rt60=(0.6, 1.0)),
    Recipe("one", "measured", 8, 1, aperture=ACROSS),
    Recipe("two", "omni", 3, 2, quieter_db=(10, 15)),
    Recipe("two", "measured", 3, 2, aperture=ACROSS),
    Recipe("two", "omni", 4, 2, turns=True, diffuse_snr_db=NOISY),
    Recipe("two", "omni", 4, 2, aperture=(0.05, 0.3), rt60=DRY, motion="sway"),
    Recipe("two", "omni", 5, 2, aperture=(0.1, 0.5), rt60=(0.7, 1.0), diffuse_snr_db=NOISY),
    Recipe("two", "measured", 6, 2, aperture=ACROSS, pieces=1),
    Recipe("two", "measured", 8, 2, aperture=ACROSS, quieter_db=(10, 15)),
    Recipe("three", "omni", 4, 3, aperture=WIDE),
    Recipe("three", "measured", 4, 3, aperture=ACROSS, turns=True),
    Recipe("three", "omni", 6, 3, diffuse_snr_db=NOISY),
    Recipe("three", "measured", 8, 3, aperture=ACROSS, diffuse_snr_db=NOISY),
    Recipe("four", "omni", 5, 4, aperture=(0.1, 0.5), rt60=DRY),
    Recipe("four", "omni", 6, 4, aperture=(0.1, 0.5), turns=True),
    Recipe("four", "omni", 8, 4, aperture=(0.1, 0.3), diffuse_snr_db=NOISY),
    Recipe("four", "measured", 8, 4, aperture=ACROSS),
]

BLEED = [
    Recipe("bleed", "close", n, n, aperture=CLOSE, rt60=(0.2, 0.6), turns=turns)
    for n in (2, 3, 4)
    for turns in (False, True)
]
