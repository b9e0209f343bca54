"""The manual's commands for backup and restore, run as they are written."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import redis

from benchmarks.cluster import PROJECT
from benchmarks.processes import Service
from dynascope_cli.private_redis import redis_program
from tests.service.helpers import QUICK, WAVE, await_job, long_spec


def follow_the_manual(heading, folder, data):
    section = (PROJECT / "docs/deployment.md").read_text().partition(f"### {heading}\n")[2]
    commands = re.findall(r"^\$ (.*)", section.split("```")[1], re.MULTILINE)
    path = f"{Path(redis_program()).parent}{os.pathsep}{os.environ['PATH']}"
    script = "\n".join(commands).replace("/var/lib/dynascope", str(data))
    subprocess.run(["bash", "-ec", script], cwd=folder, env={"PATH": path}, check=True)


def test_a_backup_of_a_running_service_and_a_copy_of_a_stopped_one_both_restore_it(
    tmp_path_factory,
):
    folder = tmp_path_factory.mktemp("b")  # short, so that Redis's socket is in the data folder
    with Service(folder / "old", workers=1, lease_seconds=3) as old:
        series = old.upload(np.array(WAVE))
        done = old.run(**QUICK)
        running = old.submit(**long_spec(old))
        await_job(old, running, status="running")
        queued = old.submit(**QUICK | {"series": series})
        # By default Redis waits five seconds for others who may want the same copy.
        with redis.Redis(unix_socket_path=str(old.data_dir / "redis/socket")) as records:
            records.config_set("repl-diskless-sync-delay", 0)
        follow_the_manual("Backing up", folder, old.data_dir)

    new = Service(folder / "new", workers=1)
    follow_the_manual("Restoring", folder, new.data_dir)
    with new:
        assert new.get(f"/v1/jobs/{done['id']}") == done
        await_job(new, running, status="running", attempts=2)
        new.http.delete(f"/v1/jobs/{running}").raise_for_status()
        assert new.ended(queued)["result"] == done["result"]

    copy = Service(folder / "copy", workers=1)
    shutil.copytree(new.data_dir, copy.data_dir)
    with copy:
        assert copy.get(f"/v1/series/{series}/values")["values"] == WAVE
        assert copy.http.get(done["artifacts"][0]["url"]).is_success
        assert copy.get(f"/v1/jobs/{queued}")["status"] == "succeeded"
