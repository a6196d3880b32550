"""One scene as separate devices would record it, against the clean recording."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft, signal

from bench import Bench
from cases import Case, find_cases
from report import print_table
from signals import Array, ffmpeg, read, rms, write

RATES = (16000, 22050, 32000, 44100, 48000)
FORMATS = (".wav", ".m4a", ".flac")
AAC_PER_CHANNEL = 128000  # bit/s
CLOCK = re.compile(r"offset of (\S+) s and a drift of (\S+) ppm|no offset or drift")


@dataclass(frozen=True)
class Device:
    """How one device records. Its clock is given by the first device's."""

    rate: int
    suffix: str
    offset: float = 0  # s by which it starts later
    drift: float = 0  # ppm by which it runs faster


def evaluate(samples: Array, first: float, step: float, count: int) -> Array:
    """Return the band-limited signal at `count` places from `first` on, by the chirp transform."""
    size = fft.next_fast_len(samples.shape[1] + 4096)
    spectrum = fft.rfft(samples, size)[:, : int(size / 2 / max(step, 1))]
    spectrum[:, 0] /= 2
    turn = 2j * np.pi / size
    spectrum *= np.exp(turn * first * np.arange(spectrum.shape[1]))
    return np.asarray(signal.czt(spectrum, count, np.exp(turn * step)).real * 2 / size)


def record(mix: Array, rate: int, device: Device, path: Path, random: np.random.Generator) -> Path:
    """Write what a device hears. Before the scene, that is faint noise."""
    true_rate = device.rate * (1 + device.drift * 1e-6)
    n_early = max(int(np.ceil(-device.offset * true_rate)), 0)
    start = device.offset + n_early / true_rate
    sound = mix
    if (true_rate, start) != (rate, 0):
        count = int((mix.shape[1] / rate - start) * true_rate)
        sound = evaluate(mix, start * rate, rate / true_rate, count)
    sound = np.hstack([random.normal(0, rms(mix) / 100, (len(mix), n_early)), sound])
    write(path.with_suffix(".wav"), sound, device.rate, "FLOAT")
    if device.suffix != ".wav":
        bit_rate = str(AAC_PER_CHANNEL * len(mix))
        ffmpeg("-i", path.with_suffix(".wav"), "-b:a", bit_rate, path.with_suffix(device.suffix))
    return path.with_suffix(device.suffix)


def draw_devices(case: Case, rate: int, random: np.random.Generator) -> list[Device]:
    """Return two devices, or three for some cases that have the microphones for it."""
    devices = [Device(rate, str(random.choice(FORMATS)))]
    for _ in range(min(case.channels - 1, int(random.integers(1, 3)))):
        new_rate = int(random.choice([other for other in RATES if other >= min(rate, 44100)]))
        offset = random.uniform(-60, 0) if random.random() < 0.7 else random.uniform(0, 3)
        suffix = str(random.choice(FORMATS))
        devices.append(Device(new_rate, suffix, offset, random.uniform(-100, 100)))
    return devices


def record_all(bench: Bench, mix: Array, rate: int, devices: list[Device], seed: int) -> list[Path]:
    """Share the microphones out among the devices."""
    random = np.random.default_rng(seed)
    return [
        record(part, rate, device, bench.scratch / f"device-{index}", random)
        for index, (part, device) in enumerate(zip(np.array_split(mix, len(devices)), devices))
    ]


def score(bench: Bench, case: Case, inputs: list[Path], first: int, skip: int) -> tuple[float, str]:
    """Separate inputs that begin at sample `first`. Return `sdri` from `skip` on, and messages."""
    output = bench.scratch / "output.wav"
    said = bench.product.command(inputs, output, **bench.settings(case.sources)).stderr
    refs, mix = read(case.refs)[0][:, skip:], read(case.mix)[0][0, skip:]
    start = skip - first
    return bench.scorer.sdri(refs, mix, read(output)[0][:, start:]), said


def measure_case(bench: Bench, case: Case) -> tuple[list[object], list[float]]:
    """Return what the devices were, and the figures."""
    mix, rate = read(case.mix)
    seed = zlib.crc32(case.name.encode())
    devices = draw_devices(case, rate, np.random.default_rng(seed))
    skip = int(max(device.offset for device in devices) * rate)

    clean = bench.scratch / "clean.wav"
    write(clean, mix[:, skip:], rate, "FLOAT")
    best = score(bench, case, [clean], skip, skip)[0]
    reached, said = score(bench, case, record_all(bench, mix, rate, devices, seed), 0, skip)
    found = np.array([[float(x or 0) for x in clock] for clock in CLOCK.findall(said)])
    errors = np.abs(found - [[device.offset, device.drift] for device in devices[1:]]).max(axis=0)
    kinds = ", ".join(f"{device.suffix[1:]} {device.rate / 1000:g}" for device in devices)
    facts = [case.name, kinds, devices[1].offset, devices[1].drift]
    return facts, [1000 * errors[0], errors[1], best, reached, best - reached]


def run(bench: Bench) -> None:
    """Each room case, scored where all the devices run."""
    cases = [case for case in bench.given if case.in_room] + find_cases(bench.generated / "held")
    results = [measure_case(bench, case) for case in cases]
    figures = np.array([row for _, row in results])
    rows = [[*facts, *row] for facts, row in results]
    rows.append(["**median**", "", "", "", *np.median(figures, axis=0)])
    header = ["Case", "Formats, kHz", "Offset, s", "Drift, ppm", "Offset error, ms"]
    header += ["Drift error, ppm", "Clean", "Devices", "Loss"]
    print_table("Separate devices: `sdri` in dB", header, rows)
    bench.targets.check("Separate devices, mean loss", figures[:, -1].mean(), "at most", 2)
    bench.targets.check("Separate devices, worst loss", figures[:, -1].max(), "at most", 2)
