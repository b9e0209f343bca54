"""A cached kernel is never older than its code, and is loaded without the compiler."""

import importlib
import os
import subprocess
import sys

import numba
import pytest

from dynascope._core.kernel import kernel, reordering_kernel, subroutine
from dynascope.compiling import load_kernels

USER = """
import borrowed
from dynascope._core.kernel import kernel

@kernel
def answer():
    return borrowed.VALUE
"""

RAISER = """
import numpy as np
from dynascope._core.kernel import kernel, subroutine

@subroutine
def require_some(total):
    if total == 0:
        raise ValueError("nothing")

@kernel
def check(total):
    require_some(total)
    raise ValueError("too much", total)

@kernel
def run(values):
    check(values.sum())

for values in (np.ones(3), np.zeros(3)):
    try:
        run(values)
    except ValueError as error:
        print(*error.args, end=", ")
print(sum(run.stats.cache_hits.values()))
"""

FITTER = """
import dynascope

values = dynascope.simulate("henon", length=500).values
fit = dynascope.tensor_fit(values, method="cell_maps", search="none", period=None, motifs=0)
print(fit.model.predictor.coefficients.tolist())
"""


def test_a_change_in_an_imported_sibling_compiles_a_kernel_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("dynascope._core.kernel.KERNELS", [])
    (tmp_path / "user.py").write_text(USER)

    def run(value):
        (tmp_path / "borrowed.py").write_text(f"VALUE = {value}")
        os.utime(tmp_path / "borrowed.py", (value, value))
        answer = importlib.import_module("user").answer
        outcome = answer(), sum(answer.stats.cache_hits.values())
        del sys.modules["borrowed"], sys.modules["user"]
        return outcome

    assert [run(1), run(1), run(20)] == [(1, 0), (1, 1), (20, 0)]


def test_a_cached_kernel_raises_what_its_callees_raise(tmp_path):
    (tmp_path / "raiser.py").write_text(RAISER)
    told = [subprocess.check_output([sys.executable, tmp_path / "raiser.py"]) for _ in range(2)]
    assert told == [b"too much 3.0, nothing, 0\n", b"too much 3.0, nothing, 1\n"]


def test_a_subroutine_gets_machine_code_only_inside_its_caller(monkeypatch):
    monkeypatch.setattr("dynascope._core.kernel.SUBROUTINES", [])

    @subroutine
    def half(value):
        return value / 2

    caller = numba.njit(lambda value: half(value) + 1)
    assert caller(3.0) == 2.5
    linked = caller.overloads[caller.signatures[0]].library._linking_libraries
    (library,) = {each for each in linked if each.name.endswith("half")}
    assert "available_externally" in library.get_llvm_str()
    assert "\tret" not in library.get_asm_str()


@pytest.mark.parametrize("kinds", [(kernel, reordering_kernel), (reordering_kernel, kernel)])
def test_a_kernel_keeps_its_own_arithmetic_whatever_came_before(kinds, tmp_path, monkeypatch):
    monkeypatch.setattr("dynascope._core.kernel.KERNELS", [])
    for kind in kinds:
        monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / kind.__name__))
        square = kind(lambda value: value**2)
        assert square(1.5) == 2.25
        code = square.inspect_llvm(square.signatures[0])
        assert ("fmul reassoc" in code) == (kind is reordering_kernel)


def test_the_process_that_compiles_gets_the_same_digits_as_those_after_it(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    command = [sys.executable, "-c", FITTER]
    first, second = (subprocess.check_output(command, env=environment) for _ in range(2))
    assert first == second


def test_every_cached_kernel_runs_without_the_compiler():
    load_kernels()
    script = (
        "import sys; from dynascope.compiling import load_kernels; load_kernels()\n"
        "print(*sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    # These compile array code, and the second imports scipy.linalg.
    assert not {"numba.np.arrayobj", "numba.np.arraymath"} & set(ran.stdout.split())
    assert "numba.core.runtime" in ran.stdout.split()


def test_the_examples_that_loading_leaves_out_need_no_other_kernel():
    script = """
from dynascope._core.kernel import KERNELS
from dynascope.compiling import load_kernels

for folder in (None, "profile"):
    load_kernels(folder)
    print(sum(len(kernel.signatures) for kernel in KERNELS))
"""
    loaded, needed = subprocess.check_output([sys.executable, "-c", script]).split()
    assert loaded == needed
