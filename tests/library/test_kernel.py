"""A cached kernel is never older than the code that it was compiled from."""

import importlib
import os
import subprocess
import sys

from dynascope.warming import load_kernels

USER = """
import borrowed
from dynascope.kernel import kernel

@kernel
def answer():
    return borrowed.VALUE
"""


def test_a_change_in_an_imported_sibling_compiles_a_kernel_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("dynascope.kernel.KERNELS", [])
    (tmp_path / "user.py").write_text(USER)

    def run(value):
        (tmp_path / "borrowed.py").write_text(f"VALUE = {value}")
        os.utime(tmp_path / "borrowed.py", (value, value))
        answer = importlib.import_module("user").answer
        outcome = answer(), sum(answer.stats.cache_hits.values())
        del sys.modules["borrowed"], sys.modules["user"]
        return outcome

    assert [run(1), run(1), run(20)] == [(1, 0), (1, 1), (20, 0)]


def test_every_cached_kernel_runs_without_the_compiler():
    load_kernels()
    script = (
        "import sys; from dynascope.warming import load_kernels; load_kernels()\n"
        "print(*sys.modules)"
    )
    ran = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    # numba imports this one with the rest of its compiler, and no kernel has a use for it.
    assert "numba.np.polynomial" not in ran.stdout.split()
    assert "numba.core.runtime" in ran.stdout.split()
