"""The Rössler, Lorenz, Mackey-Glass, logistic and Hénon systems, and their integration.

Flows take classical fourth-order Runge-Kutta steps. The largest Lyapunov exponent is that of a
nearby orbit, renormalised after every sample (Benettin, Galgani, Giorgilli and Strelcyn 1980).
"""

import math
from dataclasses import dataclass

import numpy as np

from dynascope._core.arrays import FloatRows, Floats
from dynascope._core.execution import report_progress
from dynascope._core.kernel import kernel, subroutine

ROSSLER, LORENZ, MACKEY_GLASS, LOGISTIC, HENON = range(5)
_STEPS_BETWEEN_REPORTS = 5_000_000
_SEPARATION = 1e-8  # of the nearby orbit: about the square root of the rounding error


@dataclass
class Orbit:
    """A system under way. Each sample takes `substeps` steps of `interval` time units.

    For Mackey-Glass, `state` is a circular buffer of past values, indexed by way of `sample`.
    """

    equations: int
    constants: Floats
    state: Floats
    interval: float
    substeps: int
    sample: int = 0

    def integrate(self, length: int, variables: int) -> FloatRows:
        """Move on by `length` samples, and give the first `variables` variables at each."""
        rows = np.empty((variables, length))
        size = max(1, _STEPS_BETWEEN_REPORTS // self.substeps)
        for start in range(0, length, size):
            stop = min(start + size, length)
            _integrate(*self._dynamics(), self.sample, self.state, rows, start, stop)
            report_progress(stop / length)
        self.sample += length
        return rows

    def exponent(self, length: int) -> float:
        """The largest Lyapunov exponent per sample over the next `length`, by Benettin's method."""
        neighbour = self.state + _SEPARATION / math.sqrt(self.state.size)
        return _mean_log_growth(
            *self._dynamics(), self.sample, self.state.copy(), neighbour, length
        )

    def _dynamics(self) -> tuple[int, Floats, float, int]:
        return self.equations, self.constants, self.interval, self.substeps


@kernel
def _integrate(
    equations: int,
    constants: Floats,
    interval: float,
    substeps: int,
    first: int,
    state: Floats,
    rows: FloatRows,
    start: int,
    stop: int,
) -> None:
    for i in range(start, stop):
        x = _advance(equations, constants, interval, substeps, first + i, state)
        for variable in range(len(rows)):
            rows[variable, i] = state[variable] if variable else x


@kernel
def _mean_log_growth(
    equations: int,
    constants: Floats,
    interval: float,
    substeps: int,
    first: int,
    state: Floats,
    neighbour: Floats,
    length: int,
) -> float:
    """The mean log growth of the gap to a neighbour that is drawn back after every sample."""
    total = 0.0
    settling = length // 10  # The gap first has to turn into the direction of fastest growth.
    for i in range(settling + length):
        _advance(equations, constants, interval, substeps, first + i, state)
        _advance(equations, constants, interval, substeps, first + i, neighbour)
        squares = 0.0
        for k in range(len(state)):
            squares += (neighbour[k] - state[k]) ** 2
        if squares == 0:  # The orbits have merged. Part them by one rounding error.
            neighbour[0] += 2e-16 * (1 + abs(state[0]))
            squares = (neighbour[0] - state[0]) ** 2
        growth = math.sqrt(squares) / _SEPARATION
        for k in range(len(state)):
            neighbour[k] = state[k] + (neighbour[k] - state[k]) / growth
        if i >= settling:
            total += math.log(growth)
    return total / length


@subroutine
def _advance(
    equations: int, constants: Floats, interval: float, substeps: int, sample: int, state: Floats
) -> float:
    """Move `state` on by one sample, and return its x."""
    if equations == MACKEY_GLASS:
        return _advance_delayed(constants, interval, substeps, sample, state)
    if equations == LOGISTIC:
        state[0] = constants[0] * state[0] * (1 - state[0])
    elif equations == HENON:
        state[0], state[1] = 1 - constants[0] * state[0] ** 2 + state[1], constants[1] * state[0]
    else:
        system = (equations, constants[0], constants[1], constants[2])
        x, y, z = state[0], state[1], state[2]
        half = interval / 2
        for _ in range(substeps):
            x1, y1, z1 = _velocity(system, x, y, z)
            x2, y2, z2 = _velocity(system, x + half * x1, y + half * y1, z + half * z1)
            x3, y3, z3 = _velocity(system, x + half * x2, y + half * y2, z + half * z2)
            x4, y4, z4 = _velocity(system, x + interval * x3, y + interval * y3, z + interval * z3)
            x += interval / 6 * (x1 + 2 * (x2 + x3) + x4)
            y += interval / 6 * (y1 + 2 * (y2 + y3) + y4)
            z += interval / 6 * (z1 + 2 * (z2 + z3) + z4)
        state[0], state[1], state[2] = x, y, z
    return float(state[0])


@subroutine
def _velocity(
    system: tuple[int, float, float, float], x: float, y: float, z: float
) -> tuple[float, float, float]:
    if system[0] == ROSSLER:
        _, a, b, c = system
        return -y - z, x + a * y, b + z * (x - c)
    _, sigma, rho, beta = system
    return sigma * (y - x), x * (rho - z) - y, x * y - beta * z


@subroutine
def _advance_delayed(
    constants: Floats, interval: float, substeps: int, sample: int, past: Floats
) -> float:
    """`_advance` for Mackey-Glass, whose constants are beta, gamma, the power and the delay."""
    gamma, delay = constants[1], constants[3] / interval
    now = sample * substeps % len(past)
    x = float(past[now])
    late = _feedback(constants, past, now - delay)
    for _ in range(substeps):
        early = late
        middle = _feedback(constants, past, now - delay + 0.5)
        late = _feedback(constants, past, now - delay + 1.0)
        x1 = early - gamma * x
        x2 = middle - gamma * (x + interval / 2 * x1)
        x3 = middle - gamma * (x + interval / 2 * x2)
        x4 = late - gamma * (x + interval * x3)
        x += interval / 6 * (x1 + 2 * (x2 + x3) + x4)
        now = (now + 1) % len(past)
        past[now] = x
    return x


@subroutine
def _feedback(constants: Floats, past: Floats, place: float) -> float:
    """The delayed term, from a cubic through the four values around `place` in the buffer."""
    k = math.floor(place)  # A negative index wraps round the buffer.
    t = place - k
    x = t * (t - 1) * ((t + 1) * past[k + 2] - (t - 2) * past[k - 1]) / 6
    x += (t + 1) * (t - 2) * ((t - 1) * past[k] - t * past[k + 1]) / 2
    return float(constants[0] * x / (1 + abs(x) ** constants[2]))


@kernel
def autoregress(shocks: Floats, phi: float) -> None:
    """Turn standard normal `shocks` into a stationary AR(1) series, in place."""
    shocks[0] /= math.sqrt(1 - phi * phi)
    for i in range(1, len(shocks)):
        shocks[i] += phi * shocks[i - 1]
