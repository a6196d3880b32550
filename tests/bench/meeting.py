"""A recording of any length, four talkers on four microphones, that is never whole in memory."""

from pathlib import Path

import numpy as np
import soundfile

import material
import rooms
from recipes import Recipe
from signals import Array, rms

APERTURE = (0.15, 0.25)  # m
RT60 = (0.2, 0.3)  # s
N_PHRASES = 8  # for each talker; the meeting repeats them in random order
PHRASE_SECONDS = (3, 8)
GAP_SECONDS = (0.2, 3)
ABSENCE_SECONDS = (120, 300)
ABSENCE_CHANCE = 0.015  # after each phrase: about once in eight minutes
BLOCK_SECONDS = 10
TALKER_RMS = 0.02  # leaves headroom for four at once
NOISE_RMS = 1e-4


class Meeting:
    """Talkers who sit still in a simulated room, and now and then fall silent for minutes."""

    n_talkers = n_mics = 4

    def __init__(self, data: Path, rate: int, seconds: float) -> None:
        self.rate, self.length = rate, round(seconds * rate)
        self.block_length = BLOCK_SECONDS * rate
        rng = np.random.default_rng(0)
        paths = sorted((data / "dry").glob("*.flac"))[: self.n_talkers]
        recipe = Recipe("meeting", "omni", self.n_mics, self.n_talkers, APERTURE, RT60, rate)
        clicks = np.eye(1, round(RT60[1] * rate)).repeat(self.n_talkers, axis=0)
        responses = rooms.simulated(recipe, clicks, rng).images
        phrases = [
            self._record_phrases(material.speech(path, rate), response, rng)
            for path, response in zip(paths, responses)
        ]
        self._cues = [self._draw_cues(own, k) for k, own in enumerate(phrases)]

    def _record_phrases(
        self, voice: Array, responses: Array, rng: np.random.Generator
    ) -> list[Array]:
        """Return [microphone, sample] images of excerpts, each with its reverberant tail."""
        phrases = []
        for seconds in rng.uniform(*PHRASE_SECONDS, N_PHRASES):
            dry = material.fade(material.excerpt(voice, round(seconds * self.rate), rng), self.rate)
            image = rooms.convolve(np.pad(dry, (0, responses.shape[1])), responses)
            phrases.append(image * TALKER_RMS / rms(image))
        return phrases

    def _draw_cues(self, phrases: list[Array], talker: int) -> list[tuple[int, Array]]:
        """Return when a talker says which phrase."""
        rng = np.random.default_rng([1, talker])
        cues, now = [], 0
        while now < self.length:
            phrase = phrases[rng.integers(len(phrases))]
            cues.append((now, phrase))
            pause = ABSENCE_SECONDS if rng.random() < ABSENCE_CHANCE else GAP_SECONDS
            now += phrase.shape[1] + round(rng.uniform(*pause) * self.rate)
        return cues

    def images(self, start: int, stop: int) -> Array:
        """Return [talker, microphone, sample] between two sample numbers."""
        images = np.zeros((self.n_talkers, self.n_mics, stop - start))
        for image, cues in zip(images, self._cues):
            for cue, phrase in cues:
                if start - phrase.shape[1] < cue < stop:
                    skipped, offset = max(start - cue, 0), max(cue - start, 0)
                    heard = phrase[:, skipped:][:, : stop - start - offset]
                    image[:, offset:][:, : heard.shape[1]] = heard
        return images

    def write(self, path: Path, length: int, subtype: str = "PCM_16") -> None:
        """Write the first `length` samples of the mix, with sensor noise, as RF64."""
        rng = np.random.default_rng(2)
        with soundfile.SoundFile(path, "w", self.rate, self.n_mics, subtype, format="RF64") as file:
            for start in range(0, length, self.block_length):
                mix = self.images(start, min(start + self.block_length, length)).sum(axis=0).T
                file.write(mix + (rng.random(mix.shape) - 0.5) * NOISE_RMS * np.sqrt(12))
