"""Every analysis with its default settings, on six kinds of series, by each way of calling it."""

import json
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import dynascope
from benchmarks.harness import peak_memory, shown
from benchmarks.processes import DYNASCOPE, Service
from dynascope.catalogue import CATALOGUE

SMALL, LARGE = 2_000, 10**6
HEADER = [
    "analysis",
    "library, 2,000 points",
    "library, 1e6 points",
    "slowest kind",
    "growth from 1e5",
    "memory",
    "HTTP, 2,000 / 1e6",
    "command, 2,000 / 1e6",
]


def kinds() -> dict[str, np.ndarray]:
    def simulated(system, **params):
        return dynascope.simulate(system, length=LARGE, seed=23, **params).values

    chaos = simulated("mackey_glass")
    return {
        "chaotic": chaos,
        "periodic": simulated("sine", period=47.3, noise=0.02),
        "noisy": simulated("ar1", phi=0.6),
        "quantised": np.round(8 * simulated("henon")),
        "gappy": simulated("rossler", missing=0.02),
        "eight channels": np.column_stack([np.roll(chaos, 1_000 * shift) for shift in range(8)]),
    }


def entries() -> Iterator["Row"]:
    series = kinds()
    with TemporaryDirectory() as folder, Service(Path(folder), workers=1) as service:
        for name in CATALOGUE:
            yield Row(name, series, service)


def seconds(work):
    """The shortest of up to five runs; one that takes over a second is not repeated."""
    times = []
    while len(times) < 5 and sum(times) < 1:
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


@dataclass(frozen=True)
class Case:
    """One analysis of one series. One that needs a model gets one fitted to the series' start."""

    name: str
    values: np.ndarray

    @property
    def analysis(self):
        return CATALOGUE[self.name]

    def params(self, fit):
        takes = self.analysis.parameters.model_fields
        model = {"model": fit(self.values[:20_000])} if "model" in takes else {}
        return model | ({} if self.analysis.takes_series else {"length": len(self.values)})

    def library(self):
        params = self.params(lambda values: dynascope.tensor_fit(values).model)
        return seconds(
            partial(self.analysis, *[self.values][: self.analysis.takes_series], **params)
        )

    def http(self, service):
        def fit(values):
            return service.run("tensor_fit", series=service.upload(values))["result"]["model"]

        series = service.upload(self.values) if self.analysis.takes_series else None
        return seconds(partial(service.run, self.name, series=series, params=self.params(fit)))

    def saved(self, folder):
        def fit(values):
            dynascope.tensor_fit(values).model.save(folder / "model.npz")
            return str(folder / "model.npz")

        np.save(folder / "values.npy", self.values)
        return str(folder / "values.npy"), self.params(fit)

    def command(self, folder):
        file, params = self.saved(folder)
        arguments = [file][: self.analysis.takes_series] + [f"-p{k}={v}" for k, v in params.items()]
        command = [*DYNASCOPE, "analyze", "--analysis", self.name, "--json", *arguments]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True))

    def megabytes(self, folder):
        file, params = self.saved(folder)
        idle, peak = peak_memory(
            "import dynascope, numpy; from dynascope.warming import load_kernels; load_kernels()\n"
            f"values, params = numpy.load({file!r}), {json.dumps(params)}\n"
            "if 'model' in params: params['model'] = dynascope.Model.load(params['model'])",
            f"with dynascope.execution(threads=1): dynascope.{self.name}"
            f"({'values, ' * self.analysis.takes_series}**params)",
        )
        return peak - idle


@dataclass(frozen=True)
class Row:
    work: str
    series: dict[str, np.ndarray]
    service: Service

    def rows(self) -> list[str]:
        several = CATALOGUE[self.work].declared.several_channels
        series = {
            kind: values for kind, values in self.series.items() if several or values.ndim == 1
        }
        small, tenth, large = (
            {kind: Case(self.work, values[:length]).library() for kind, values in series.items()}
            for length in (SMALL, LARGE // 10, LARGE)
        )
        slowest = max(large, key=large.get)
        cases = [Case(self.work, series[slowest][:length]) for length in (SMALL, LARGE)]
        folder = self.service.folder
        cells = [
            f"`{self.work}`",
            *(
                f"{shown(min(times.values()))} to {shown(max(times.values()))}"
                for times in (small, large)
            ),
            slowest,
            f"{max(large[kind] / tenth[kind] for kind in series):.1f}x",
            f"{cases[1].megabytes(folder):.0f} MB",
            " / ".join(shown(case.http(self.service)) for case in cases),
            " / ".join(shown(case.command(folder)) for case in cases),
        ]
        return [f"| {' | '.join(cells)} |"]
