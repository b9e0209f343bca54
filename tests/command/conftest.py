import json
import sys
from dataclasses import dataclass

import numpy as np
import pytest

from dynascope_cli.main import main


@dataclass
class Ending:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def wave():
    return np.sin(np.arange(1_500) / 4) + np.random.default_rng(0).normal(0, 0.05, 1_500)


@pytest.fixture
def command(capsys, monkeypatch, tmp_path, wave):
    """Run the command in this process, in a folder that holds `wave.txt` and `pair.csv`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("DYNASCOPE_SERVER", raising=False)
    np.savetxt("wave.txt", wave)
    np.savetxt("pair.csv", np.c_[wave, wave**2], delimiter=",", header="a,b", comments="")

    def run(line, *more):
        monkeypatch.setattr(sys, "argv", ["dynascope", *line.split(), *more])
        with pytest.raises(SystemExit) as ended:
            main()
        return Ending(ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(params=["here", "on a server"])
def analyze(request, command):
    """`dynascope analyze`, which is to behave the same in both places."""
    is_here = request.param == "here"
    server = [] if is_here else ["--server", request.getfixturevalue("service").url]
    return lambda line, *more: command(f"analyze {line}", *more, *server)
