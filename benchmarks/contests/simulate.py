"""The Rössler system, from compiled Runge-Kutta steps and from SciPy's fastest solver.

An orbit cannot be vectorised, so there is no NumPy rival. Each rival starts from our first state,
and so is spared the approach to the attractor.
"""

import numpy as np
from pynamicalsys import ContinuousDynamicalSystem
from scipy.integrate import odeint

import dynascope
from benchmarks.contests import Contest, Rival

_COMPARED = 100  # Later, chaos has magnified the solvers' differences.


def _start(params):
    return dynascope.simulate(**params | {"length": 1, "all_variables": True}).values[0]


def _pynamicalsys(_values, params):
    start, step, substeps = _start(params), params["step"], params["substeps"]
    system = ContinuousDynamicalSystem("rossler system")
    system.integrator("rk4", time_step=step / substeps)
    constants, duration = [params[name] for name in "abc"], params["length"] * step
    return lambda: np.r_[
        start[0], system.trajectory(start, duration, constants)[substeps - 1 :: substeps, 1]
    ]


def _scipy(_values, params):
    a, b, c = (params[name] for name in "abc")
    start, times = _start(params), np.arange(params["length"]) * params["step"]

    def velocity(state, _time):
        x, y, z = state.tolist()
        return -y - z, x + a * y, b + z * (x - c)

    return lambda: odeint(velocity, start, times, rtol=1e-7, atol=1e-7)[:, 0]


def _agree(simulation, theirs):
    ours = simulation.values
    return np.allclose(ours[:_COMPARED], theirs[:_COMPARED], rtol=0, atol=1e-3) and np.isclose(
        ours.std(), theirs.std(), rtol=0.05
    )


CONTEST = Contest(
    fixed={"system": "rossler", "a": 0.41, "step": 0.1, "substeps": 4},
    rivals=[
        Rival("pynamicalsys", _pynamicalsys, _agree, longest=100_000),
        Rival("SciPy's odeint", _scipy, _agree, longest=100_000),
    ],
)
