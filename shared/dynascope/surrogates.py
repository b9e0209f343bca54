"""Surrogates with a series' values and spectrum, and nothing else of its dynamics."""

import numpy as np
import scipy

from dynascope.arrays import Floats
from dynascope.errors import InputError

MOST_ROUNDS = 100


def iaaft(values: Floats, rng: np.random.Generator) -> Floats:
    """One iAAFT surrogate of one channel. For many, prepare an `Iaaft` once."""
    return Iaaft(values)(rng)


class Iaaft:
    """Draws iterated amplitude-adjusted Fourier transform surrogates (Schreiber and Schmitz 1996).

    A surrogate is a reordering of the values with nearly their Fourier amplitudes. Starting from
    a shuffle, each round imposes the amplitudes and then the values, until the order settles or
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
        self._amplitudes = np.abs(scipy.fft.rfft((values - mean) / spread)).astype(np.float32)
        self._positions = np.arange(len(values), dtype=np.int64)

    def __call__(self, rng: np.random.Generator) -> Floats:
        order = rng.permutation(self._positions)
        current = np.empty_like(self._levels)
        current[order] = self._levels
        for _round in range(self._rounds):
            order = self._order(self._with_amplitudes(current))
            previous, current = current, np.empty_like(current)
            current[order] = self._levels
            if np.array_equal(current, previous):
                break
        surrogate = np.empty_like(self._sorted)
        surrogate[order] = self._sorted
        return surrogate

    def _with_amplitudes(self, current: np.ndarray) -> np.ndarray:
        spectrum = scipy.fft.rfft(current)
        sizes = np.abs(spectrum)
        if not sizes.all():  # a zero has no phase to keep
            empty = sizes == 0
            spectrum[empty] = sizes[empty] = 1
        spectrum *= self._amplitudes / sizes
        shaped: np.ndarray = scipy.fft.irfft(spectrum, len(current), overwrite_x=True)
        return shaped

    def _order(self, shaped: np.ndarray) -> np.ndarray:
        """A stable argsort. Sorting value and position as one integer is several times faster."""
        bits = shaped.view(np.int32)
        keys = (bits ^ ((bits >> 31) & 0x7FFFFFFF)).astype(np.int64)
        keys <<= 32
        keys |= self._positions
        keys.sort()
        keys &= 0xFFFFFFFF
        return keys


def require_no_holes(values: Floats) -> None:
    """Refuse what `Iaaft` would, for use in an analysis's `check`."""
    if holes := int(np.count_nonzero(np.isnan(values))):
        raise InputError(
            f"iAAFT surrogates need a series without holes, and this one has {holes:,}. "
            "Choose a slice without any, or fill them when uploading."
        )
