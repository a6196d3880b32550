"""Other people's separators, each giving the sources as heard at microphone 0."""

from collections.abc import Callable
from functools import partial

import numpy as np
import numpy.typing as npt
import pyroomacoustics as pra
from scipy import fft

from signals import Array

Spectra = npt.NDArray[np.complex128]  # [frame, bin, channel]
Peer = Callable[[Array, int, int], Array]  # (mix, rate, n_sources) to [source, sample]

ROUNDS = 50  # FastMNMF2 keeps its own default of 30
POINTS = (2048, 4096, 8192)  # at 16 kHz


def auxiva(spectra: Spectra, n_sources: int, model: str = "gauss") -> Spectra:
    """AuxIVA, by default with a time-varying Gaussian model; OverIVA when microphones are spare."""
    return np.asarray(pra.bss.auxiva(spectra, n_src=n_sources, n_iter=ROUNDS, model=model))


def ilrma(spectra: Spectra, n_sources: int) -> Spectra:
    """ILRMA, on each bin's principal components when microphones are spare."""
    reduced = spectra
    if spectra.shape[2] > n_sources:
        _, vectors = np.linalg.eigh(np.einsum("tfi,tfj->fij", spectra, spectra.conj()))
        reduced = np.einsum("fik,tfi->tfk", vectors[:, :, ::-1][:, :, :n_sources].conj(), spectra)
    sources = pra.bss.ilrma(reduced, n_iter=ROUNDS, proj_back=False)
    return np.asarray(sources * pra.bss.projection_back(sources, spectra[:, :, 0]).conj())


def fastmnmf2(spectra: Spectra, n_sources: int) -> Spectra:
    """FastMNMF2 on all microphones."""
    return np.asarray(pra.bss.fastmnmf2(spectra, n_src=n_sources))


def through_stft(
    method: Callable[[Spectra, int], Spectra], points: int, mix: Array, rate: int, n_sources: int
) -> Array:
    """Run a method between Hann-windowed transforms with a quarter hop, and undo their delay."""
    hop = fft.next_fast_len(points * rate // 16000 // 4, real=True)
    size, delay = 4 * hop, 3 * hop
    window = pra.hann(size)
    padded = np.pad(mix.T, ((0, size), (0, 0)))
    spectra = pra.transform.stft.analysis(padded, size, hop, win=window)
    np.random.seed(0)  # the NMF models start from NumPy's global generator
    sources = method(spectra.astype(np.complex128), n_sources)
    dual = pra.transform.stft.compute_synthesis_window(window, hop)
    output = pra.transform.stft.synthesis(sources, size, hop, win=dual)
    return np.asarray(output[delay:][: mix.shape[1]].T, np.float64)


def picard(mix: Array, _rate: int, n_sources: int) -> Array:
    """Picard's ICA, for mixes without delay."""
    from picard import picard as solve  # here, so that timing AuxIVA does not load scikit-learn

    sources = solve(mix, n_components=n_sources, ortho=False, random_state=0)[2]
    return np.asarray(sources * np.linalg.lstsq(sources.T, mix[0], rcond=None)[0][:, None])


METHODS = {"AuxIVA": auxiva, "ILRMA": ilrma, "FastMNMF2": fastmnmf2}
IN_ROOM: dict[str, Peer] = {
    f"{name} {points}": partial(through_stft, method, points)
    for name, method in METHODS.items()
    for points in POINTS
}
WITHOUT_DELAY: dict[str, Peer] = {"Picard": picard}
