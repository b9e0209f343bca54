"""Surrogates with a series' values and spectrum, and nothing else of its dynamics."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from dynascope.arrays import Floats, Integers
from dynascope.errors import InputError
from dynascope.kernel import kernel, reordering_kernel

Singles = NDArray[np.float32]

MOST_ROUNDS = 200
# A round that leaves this share of the error in the amplitudes is the last.
_STALLED = 0.998
_POSITION = 0xFFFFFFFF


def iaaft(values: Floats, rng: np.random.Generator) -> Floats:
    """One iAAFT surrogate of one channel. For many, prepare an `Iaaft` once."""
    return Iaaft(values)(rng)


class Iaaft:
    """Draws iterated amplitude-adjusted Fourier transform surrogates (Schreiber and Schmitz 1996).

    A surrogate is a reordering of the values with nearly their Fourier amplitudes. Starting from
    a shuffle, each round imposes the amplitudes and then the values, until the match stalls or
    `rounds` have passed. An instance may be called from several threads at once.
    """

    def __init__(self, values: Floats, rounds: int = MOST_ROUNDS) -> None:
        require_no_holes(values)
        self._rounds = rounds
        self._sorted = np.sort(values)
        # Single precision halves the work, and its error is far below the method's own.
        # Centring and scaling first keeps any offset or unit from using up its digits.
        mean, spread = values.mean(), values.std() or 1.0
        self._levels = ((self._sorted - mean) / spread).astype(np.float32)
        self._amplitudes = np.abs(np.fft.rfft((values - mean) / spread)).astype(np.float32)

    def __call__(self, rng: np.random.Generator) -> Floats:
        keys = rng.permutation(len(self._levels))
        current, error = np.empty_like(self._levels), np.inf
        spectrum: NDArray[Any] = np.empty(len(self._amplitudes), np.complex64)
        parts, bits = spectrum.view(np.float32), current.view(np.int32)
        for _round in range(self._rounds):
            _place(self._levels, keys, current)
            np.fft.rfft(current, out=spectrum)
            previous, error = error, _impose(self._amplitudes, parts)
            if error >= _STALLED * previous:
                break
            np.fft.irfft(spectrum, len(current), out=current)
            _make_keys(bits, keys)
            keys.sort()
        surrogate = np.empty_like(self._sorted)
        surrogate[keys & _POSITION] = self._sorted
        return surrogate


def require_no_holes(values: Floats) -> None:
    """Refuse what `Iaaft` would, for use in an analysis's `check`."""
    if holes := int(np.count_nonzero(np.isnan(values))):
        raise InputError(
            f"iAAFT surrogates need a series without holes, and this one has {holes:,}. "
            "Choose a slice without any, or fill them when uploading."
        )


@kernel
def _place(levels: Singles, keys: Integers, current: Singles) -> None:
    for rank in range(len(keys)):
        current[keys[rank] & _POSITION] = levels[rank]


@reordering_kernel
def _impose(amplitudes: Singles, parts: Singles) -> float:
    """Give these amplitudes to a spectrum's real and imaginary parts; say how far off it was."""
    error = 0.0
    for k in range(len(amplitudes)):
        real, imaginary = parts[2 * k], parts[2 * k + 1]
        size = np.sqrt(real * real + imaginary * imaginary)
        error += (size - amplitudes[k]) ** 2
        # A zero has no phase to keep.
        parts[2 * k] = real / size * amplitudes[k] if size else amplitudes[k]
        parts[2 * k + 1] = imaginary / size * amplitudes[k] if size else size
    return float(np.sqrt(error))


@kernel
def _make_keys(bits: Integers, keys: Integers) -> None:
    """Integers that sort as the floats with these bits do, and end with their positions.

    Sorting them is several times faster than an argsort.
    """
    for i in range(len(bits)):
        value = np.int64(bits[i])
        keys[i] = ((value ^ 0x7FFFFFFF if value < 0 else value) << 32) | i
