"""A seeded fault run: real jobs on a cluster that suffers kills, failovers and full disks."""

import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import psutil
from prometheus_client.parser import text_string_to_metric_families

import dynascope
from benchmarks.cluster import Cluster
from benchmarks.processes import Program, eventually, filled
from dynascope.result import npy_bytes

FAULTS = ("child", "worker", "api", "redis", "failover", "full disk")


@dataclass(frozen=True)
class FaultReport:
    jobs: int
    faults: Counter[str]
    retried: int
    wrong: int
    endings: int
    seconds_after_last_fault: float


def fault_run(cluster: Cluster, jobs: int, faults: int, seconds: float, seed: int) -> FaultReport:
    """Submit `jobs` over `seconds`, and make `faults` while they are still arriving."""
    values = dynascope.simulate(system="lorenz", length=20_000, seed=seed).values
    series = cluster.insist("POST", "/v1/series", content=npy_bytes(values))["id"]
    # Each job has its own answer, so that a mix-up cannot pass.
    stops = [len(values) - number for number in range(jobs)]
    params = {"dimension": 3, "lag": 2, "threshold": 0.3}
    endings_before, began = _endings(cluster), time.monotonic()

    def submit(number: int) -> str:
        time.sleep(max(0, began + seconds * number / jobs - time.monotonic()))
        spec = {
            "analysis": "rqa",
            "series": series,
            "params": params,
            "slice": {"stop": stops[number]},
        }
        key = {"Idempotency-Key": f"{seed}-{number}"}
        return cluster.insist("POST", "/v1/jobs", json=spec, headers=key)["id"]

    with ThreadPoolExecutor(1) as pool, ExitStack() as cleanup:
        # After a failure here, each job still to submit would wait out its own time limit.
        cleanup.callback(pool.shutdown, cancel_futures=True)
        submitted = pool.map(submit, range(jobs))
        made, last_fault = _make_faults(cluster, faults, 0.7 * seconds, random.Random(seed))
        ids = list(submitted)
    ended = [eventually(lambda id=id: _ended(cluster, id)) for id in ids]
    last_end = max(job["ended_at"] for job in ended)
    expected = (dynascope.rqa(values[:stop], **params).model_dump(mode="json") for stop in stops)
    return FaultReport(
        jobs=len(set(ids)),
        faults=made,
        retried=sum(job["attempts"] > 1 for job in ended),
        wrong=sum(job["result"] != result for job, result in zip(ended, expected, strict=True)),
        endings=_endings(cluster) - endings_before,
        seconds_after_last_fault=last_end - last_fault,
    )


def _make_faults(
    cluster: Cluster, count: int, seconds: float, chance: random.Random
) -> tuple[Counter[str], float]:
    possible = [fault for fault in FAULTS if fault != "full disk" or cluster.disk]
    faults = [possible[number % len(possible)] for number in range(count)]
    chance.shuffle(faults)
    apis = list(cluster.apis)
    for fault in faults:
        time.sleep(seconds / count * chance.uniform(0.5, 1.5))
        if fault == "child":
            slots = eventually(lambda: [s for worker in cluster.workers for s in worker.slots()])
            with suppress(psutil.NoSuchProcess):
                chance.choice(slots).kill()
        elif fault == "failover":
            cluster.fail_over()
        elif fault == "full disk":
            _fill_the_disk_of_redis(cluster)
        else:
            choices = {"worker": cluster.workers, "api": apis, "redis": [cluster.redis]}
            _kill_and_restart(chance.choice(choices[fault]))
    return Counter(faults), time.time()


def _fill_the_disk_of_redis(cluster: Cluster) -> None:
    """Redis exits in mid-write, and compose would restart it until there is room again."""

    def has_exited() -> bool:
        cluster.apis[0].http.get("/v1/analyses")  # Each request's timing is a write.
        return cluster.redis.process.poll() is not None

    with filled(cluster.disk):
        eventually(has_exited, seconds=120)
    cluster.redis.start()


def _kill_and_restart(program: Program) -> None:
    program.kill()
    program.start()


def _ended(cluster: Cluster, id: str) -> dict[str, Any] | None:
    job = cluster.insist("GET", f"/v1/jobs/{id}", headers={"Prefer": "wait=5"})
    return job["ended"] and job | {"ended_at": datetime.fromisoformat(job["ended"]).timestamp()}


def _endings(cluster: Cluster) -> int:
    """How often a job has ended, by the service's own count."""
    text = cluster.apis[0].ready().http.get("/metrics").text
    samples = (
        sample for family in text_string_to_metric_families(text) for sample in family.samples
    )
    return int(sum(sample.value for sample in samples if sample.name == "dynascope_jobs_total"))
