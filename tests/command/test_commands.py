"""The catalogue, the jobs of a server, the demo, and the command as a process."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import dynascope
from benchmarks.processes import DYNASCOPE, eventually, free_port
from dynascope.catalogue import CATALOGUE
from dynascope_client import Client, ServiceError

ENDLESS = "analyze -a simulate -p length=1000000 -p step=10 -p substeps=10000"


def test_the_version(command):
    assert command("--version").out == f"dynascope {dynascope.__version__}\n"


def test_a_mistyped_command_gets_a_suggestion(command):
    assert command("analyse").err.endswith("'analyze'? See --help.\n")
    assert command("analyze -h").out == command("analyze --help").out


def test_a_missing_key_names_its_variable(command, monkeypatch):
    def refuse(self):
        raise ServiceError({"status": 401, "detail": "Send a header."})

    monkeypatch.setattr(Client, "list_jobs", refuse)
    assert "DYNASCOPE_API_KEY" in command(f"jobs list --server 127.0.0.1:{free_port()}").err


def test_help_does_not_load_the_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "dynascope_cli", "analyze", "--help"]
    timings = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in timings.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"dynascope", "numpy", "httpx"}


def test_the_catalogue_is_the_same_here_and_on_a_server(command, service):
    here = command("analyses --json").json
    assert here == command(f"analyses --json --server {service.url}").json
    assert all(f"\n{name} " in "\n" + command("analyses").out for name in CATALOGUE)


@pytest.mark.parametrize("name", CATALOGUE)
def test_an_analysis_explains_each_parameter(command, name):
    out = command(f"analyses {name}").out
    assert all(f"\n  {field} " in out for field in CATALOGUE[name].parameters.model_fields)


def test_a_detached_job_is_listed_and_fetched(command, service, monkeypatch):
    monkeypatch.setenv("DYNASCOPE_SERVER", service.url)
    id = command("analyze wave.txt -a change_points --detach").out.strip()
    assert command(f"jobs get {id} --wait --json").json["status"] == "succeeded"
    assert id in command("jobs list").out
    assert "No abrupt change" in command(f"jobs get {id}").out
    assert "had ended already" in command(f"jobs cancel {id}").out
    assert command("jobs get 0").err.startswith("Error: There is no job '0'.")


def test_a_job_is_cancelled(command, service, monkeypatch):
    monkeypatch.setenv("DYNASCOPE_SERVER", service.url)
    id = command(f"{ENDLESS} --detach").out.strip()
    assert command(f"jobs cancel {id}").out == f"Job {id}: cancelled.\n"
    assert command(f"jobs get {id}").status == 1


def test_a_server_that_is_not_there(command, monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    ending = command(f"jobs list --server http://127.0.0.1:{free_port()}")
    assert ending.status == 1
    assert ending.err.startswith("Error: No answer from http://127.0.0.1:")


def test_the_demo_finds_chaos(command):
    assert "chaotic" in command("demo").out.splitlines()[1]
    assert Path("dynascope-demo.html").read_text().count("<img") >= 5


def test_ctrl_c_cancels_the_job_on_the_server(service):
    arguments = [*DYNASCOPE, *ENDLESS.split(), "-p", "seed=8", "--server", service.url]

    def running():
        jobs = service.get("/v1/jobs")["items"]
        return [j["id"] for j in jobs if j["params"].get("seed") == 8 and j["status"] == "running"]

    with subprocess.Popen(arguments, stderr=subprocess.PIPE, preexec_fn=_heed_ctrl_c) as process:
        [id] = eventually(running)
        eventually(lambda: f'"/v1/jobs/{id}"' in service.log.read_text())
        process.send_signal(signal.SIGINT)
        told = process.communicate()[1].decode()
    assert (process.returncode, told) == (130, f"Cancelled {id}.\n")
    assert service.ended(id)["status"] == "cancelled"


def test_compiling_is_told_and_ctrl_c_does_not_wait_for_it(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "DYNASCOPE_SERVER": ""}
    with subprocess.Popen(
        [*DYNASCOPE, *ENDLESS.split()],
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_heed_ctrl_c,
    ) as process:
        told = [process.stderr.readline() for _ in range(2)]
        process.send_signal(signal.SIGINT)
    assert told[0].startswith("Compiling the kernels")
    assert told[1].startswith("  systems.")
    assert process.returncode == -signal.SIGINT


def _heed_ctrl_c():
    # A process that was started in the background hands on its deafness to SIGINT.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
