"""Time one call of a peer of the sparse coder: time_lasso.py TASK RESULT.npy ARGUMENT...

It prints the CPU seconds.
"""

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

SKLEARN_SWEEPS = (2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128, 1000)


def timed(call: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    """Return the least CPU seconds of a call, and its result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = call()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def code_with_spams(patches: str, atoms: str, weight: str, _: str) -> tuple[float, Any]:
    """LARS, which is exact."""
    import spams

    x, d = np.load(patches).T, np.load(atoms).T
    seconds, codes = timed(
        lambda: spams.lasso(x, D=d, lambda1=float(weight), mode=2, numThreads=1), repeats=3
    )
    return seconds, codes.toarray().T


def code_with_sklearn(patches: str, atoms: str, weight: str, enough: str) -> tuple[float, Any]:
    """Coordinate descent, with the fewest sweeps that bring the mean energy down to `enough`."""
    from sklearn.decomposition import sparse_encode

    warnings.simplefilter("ignore")  # that it stopped before it converged
    x, d, alpha = np.load(patches), np.load(atoms), float(weight)
    for sweeps in SKLEARN_SWEEPS:
        seconds, codes = timed(
            lambda: sparse_encode(x, d, algorithm="lasso_cd", alpha=alpha, max_iter=sweeps)
        )
        error = np.square(x - codes @ d).sum(dtype=float)
        if error / 2 + alpha * abs(codes).sum(dtype=float) <= float(enough) * len(x):
            break
    return seconds, codes


def train_with_spams(patches: str, atoms: str, weight: str, batches: str) -> tuple[float, Any]:
    """Mairal's online dictionary learning."""
    import spams

    x = np.load(patches).T
    settings = {"K": int(atoms), "lambda1": float(weight), "iter": int(batches), "batchsize": 512}
    seconds, d = timed(lambda: spams.trainDL(x, mode=2, numThreads=1, verbose=False, **settings))
    return seconds, d.T


if __name__ == "__main__":
    tasks = {"spams": code_with_spams, "sklearn": code_with_sklearn, "train": train_with_spams}
    cpu, array = tasks[sys.argv[1]](*sys.argv[3:])
    np.save(sys.argv[2], array)
    print(cpu)
