"""Run the command, the element or a peer as a process, and measure what it uses."""

import os
import resource
import shlex
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# Each side runs with the BLAS settings that a user has by default.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "OPENBLAS_NUM_THREADS")
ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Usage:
    """What a finished process took, and what it printed."""

    cpu: float  # s, user and system
    wall: float  # s
    peak_mb: float
    stdout: str
    stderr: str


def children_cpu() -> float:
    """Return the CPU seconds of all finished child processes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command: Sequence[str | Path], variables: dict[str, str] | None = None) -> Usage:
    """Run a command to its end. If it fails, so does the benchmark."""
    environment = {k: v for k, v in os.environ.items() if k not in UNSET} | (variables or {})
    words = [str(word) for word in command]
    # A direct child would inherit this process's peak memory as its own; GNU time's does not.
    with tempfile.NamedTemporaryFile("r") as peak_kib:
        timed = ["time", "--format=%M", f"--output={peak_kib.name}", *words]
        cpu, wall = children_cpu(), time.perf_counter()
        done = subprocess.run(timed, env=environment, capture_output=True, text=True)
        cpu, wall = children_cpu() - cpu, time.perf_counter() - wall
        if done.returncode != 0:
            raise SystemExit(f"{shlex.join(words)} failed:\n{done.stdout}{done.stderr}")
        return Usage(cpu, wall, int(peak_kib.read()) * 1024 / 1e6, done.stdout, done.stderr)


def location(path: Path) -> str:
    """Return a launch line's `location` property, whatever the path holds."""
    escaped = str(path).replace("\\", "\\\\").replace('"', '\\"')
    return f'location="{escaped}"'


@dataclass(frozen=True)
class Product:
    """A build folder. Settings have the same names in the command and the element."""

    build: Path

    def command(self, source: Path | list[Path], target: Path, **settings: object) -> Usage:
        """Run `effcode separate` on one input or several."""
        inputs = [source] if isinstance(source, Path) else source
        options = [f"--{name}={value}" for name, value in settings.items()]
        program = self.build / "tools" / "effcode"
        return measure([program, "separate", *inputs, "-o", target, "--force", *options])

    def element(self, source: Path, target: Path, **settings: object) -> Usage:
        """Run `audioseparate` under gst-launch, after the elements in `decoder` if that is given.

        A target named .rf64 may pass 4 GiB.
        """
        decoder = "wavparse" if source.suffix == ".wav" else "decodebin ! audioconvert"
        decoder = str(settings.pop("decoder", decoder))
        encoder = "wavenc ! audio/x-rf64" if target.suffix == ".rf64" else "wavenc"
        properties = [f"{name}={value}" for name, value in settings.items()]
        line = ["filesrc", location(source), "!", *decoder.split(), "!", "audioseparate"]
        line += [*properties, "!", *encoder.split(), "!", "filesink", location(target)]
        return measure(["gst-launch-1.0", *line], self.plugin_variables)

    def live(self, floats: Path, rate: int, n_channels: int, **settings: object) -> Usage:
        """Play raw floats into `audioseparate` in real time, with time-buffers.c."""
        program = self.build / "tests" / "bench" / "time-buffers"
        element = " ".join(["audioseparate", *(f"{k}={value}" for k, value in settings.items())])
        arguments = [str(floats), str(rate), str(n_channels), element]
        return measure([program, *arguments], self.plugin_variables)

    @property
    def plugin_variables(self) -> dict[str, str]:
        return {
            "GST_PLUGIN_PATH": str(self.build / "plugins"),
            "GST_REGISTRY": str(self.build / "bench-registry.bin"),
        }
