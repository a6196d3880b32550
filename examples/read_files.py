#!/usr/bin/python3
"""Rebuild the whitened film from a sparse model and its codes.

read_files.py MODEL.safetensors CODES.npy WHITENED.npy

The safetensors package opens a model too; this needs only NumPy.
"""

import json
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def read_model(path: Path) -> tuple[dict[str, str], dict[str, NDArray[np.float32]]]:
    """Return a model's settings and its tensors."""
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    settings = header.pop("__metadata__")
    tensors = {}
    for name, entry in header.items():
        first, last = (start + offset for offset in entry["data_offsets"])
        tensors[name] = np.frombuffer(data[first:last], "<f4").reshape(entry["shape"])
    return settings, tensors


def rebuild(dictionary: NDArray[np.float32], codes: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return [frames, height, width]: the code on frame t adds dictionary[k, s] to frame t + s."""
    n_frames, rows, columns, _ = codes.shape
    size = dictionary.shape[-1]
    film = np.zeros((n_frames, rows, size, columns, size), np.float32)
    for lag in range(min(dictionary.shape[1], n_frames)):
        film[lag:] += np.einsum("trck,kyx->trycx", codes[: n_frames - lag], dictionary[:, lag])
    return film.reshape(n_frames, rows * size, columns * size)


def main(model: str, codes: str, whitened: str) -> None:
    """Print how much of the film the codes explain."""
    settings, tensors = read_model(Path(model))
    truth = np.load(whitened)[..., 0]
    film = rebuild(tensors["dictionary"], np.load(codes))[:, : truth.shape[1], : truth.shape[2]]
    snr = 10 * np.log10(np.square(truth).sum() / np.square(truth - film).sum())
    print(f"{settings['atoms']} atoms at lambda {settings['lambda']}: {snr:.1f} dB")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
