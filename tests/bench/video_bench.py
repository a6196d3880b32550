"""What every part of the video benchmark is given, and clips as arrays."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from product import ONE_BLAS_THREAD, Product, Usage, location, measure
from report import Targets

Frames = NDArray[np.uint8]  # [frames, rows, columns]


def read_clip(path: Path, count: int | None = None, first: int = 0, filters: str = "") -> Frames:
    """Return frames of a video or an image as full-range grey, after any FFmpeg filters."""
    chain = ",".join(filter(None, [f"trim=start_frame={first}", filters, "format=gray"]))
    command = ["ffmpeg", "-nostdin", "-v", "error", "-i", f"file:{path}", "-vf", chain]
    command += ["-frames:v", str(count)] if count is not None else []
    command += ["-fps_mode", "passthrough", "-f", "yuv4mpegpipe", "-"]
    stream = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    header, _, body = stream.partition(b"\n")
    width, height = (int(word[1:]) for word in header.split()[1:3])
    mark = len(b"FRAME\n")
    frames = np.frombuffer(body, np.uint8).reshape(-1, mark + width * height)
    return frames[:, mark:].reshape(-1, height, width).copy()


def write_clip(path: Path, frames: Frames, rate: int = 30) -> Path:
    """Write grey frames as a .y4m file, and return its path."""
    _, height, width = frames.shape
    with path.open("wb") as file:
        file.write(f"YUV4MPEG2 W{width} H{height} F{rate}:1 Ip Cmono XCOLORRANGE=FULL\n".encode())
        for frame in frames:
            file.write(b"FRAME\n" + frame.tobytes())
    return path


def read_model(path: Path) -> dict[str, NDArray[np.float64]]:
    """Return a model's tensors by name."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    return {
        name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], "<f4")
        .reshape(entry["shape"])
        .astype(np.float64)
        for name, entry in json.loads(data[8:start]).items()
        if "shape" in entry
    }


@dataclass(frozen=True)
class VideoBench:
    """The product, the data and the settings of one run."""

    product: Product
    targets: Targets
    data: Path  # holds video/ and images/
    tools: Path  # holds the scoring scripts
    scratch: Path
    repeats: int

    @property
    def clips(self) -> list[Path]:
        return sorted((self.data / "video").iterdir())

    @property
    def images(self) -> list[Path]:
        return sorted((self.data / "images").iterdir())

    def clip(self, start: str) -> Path:
        """Return the clip whose name starts so."""
        return next(path for path in self.clips if path.name.startswith(start))

    def effcode(self, *words: str | Path, **settings: object) -> Usage:
        """Run the command, with --force. A setting patch_size=8 is --patch-size=8."""
        options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
        return measure([self.product.build / "tools" / "effcode", *words, "--force", *options])

    def time(self, *words: str | Path, **settings: object) -> Usage:
        """Run the command several times, and return the run that took the least CPU time."""
        runs = (self.effcode(*words, **settings) for _ in range(self.repeats))
        return min(runs, key=lambda usage: usage.cpu)

    def launch(self, *parts: str | Path) -> Usage:
        """Run a launch line. Text is split into words, and a path is a `location` property."""
        words = ([location(part)] if isinstance(part, Path) else part.split() for part in parts)
        return measure(["gst-launch-1.0", *sum(words, [])], self.product.plugin_variables)

    def script(self, name: str, *words: object) -> Any:
        """Run one of the tools, and return the JSON that it prints, if any."""
        command = [sys.executable, str(self.tools / name), *map(str, words)]
        return json.loads(measure(command, ONE_BLAS_THREAD).stdout or "null")
