"""Store one of everything in a real service, and keep its data as `format-N.zip`.

Run `python -m tests.service.stored.make N` once, when format N is released.
"""

import json
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import redis

import dynascope
from benchmarks.processes import Service, eventually
from dynascope.catalogue import CATALOGUE
from tests.service.helpers import QUICK, WAVE

AUTUMN = "time;a;b\n" + "".join(
    f"27.10.2024 {hour:02}:00;{n},5;\n" for n, hour in enumerate([0, 1, 2, 2, 3, 4])
)


def fill(service):
    """Store things, and return the paths that show them."""
    values = dynascope.simulate("sine", period=24, noise=0.05, length=800).values
    series = service.upload(values.round(3), step=60, time_unit="s", name="wave")
    service.upload(AUTUMN.encode(), column="a")
    for method in ("count", "ants", "cell_maps"):
        params = {"method": method, "bins": 8}
        model = service.run("tensor_fit", series=series, params=params)["result"]["model"]
    for name, analysis in CATALOGUE.items():
        fields = analysis.parameters.model_fields
        params = {k: v for k, v in {"model": model, "length": 100}.items() if k in fields}
        service.run(name, series=series if analysis.takes_series else None, params=params)
    service.run("spike_spectrum", series=series, window={"size": 400}, transform=["detrend"])
    service.run_batch(job=QUICK, grid={"dimension": [1, 3]})
    monitor = {"name": "pump", "window": 32, "baseline_windows": 8}
    url = service.http.post("/v1/monitors", json=monitor).headers["location"]
    noise = np.random.default_rng(0).normal(size=200).tolist()
    service.http.post(f"{url}/samples", json={"values": WAVE + noise})
    eventually(lambda: service.get(url)["state"] == "changed")

    parts = {
        "series": ["", "/values"],
        "models": [""],
        "jobs": [""],
        "batches": ["", "/results"],
        "monitors": ["", "/events"],
    }
    return [
        f"/v1/{kind}/{item['id']}{part}"
        for kind in parts
        for item in service.get(f"/v1/{kind}")["items"]
        for part in parts[kind]
    ]


def as_commands(database):
    """Redis's content as the commands that write it, which any version of Redis takes."""
    for name in sorted(database.scan_iter("dynascope:*")):
        match database.type(name):
            case "hash":
                yield (
                    "HSET",
                    name,
                    *(part for pair in database.hgetall(name).items() for part in pair),
                )
            case "zset":
                pairs = database.zrange(name, 0, -1, withscores=True)
                yield "ZADD", name, *(part for pair in pairs for part in reversed(pair))
            case "set":
                yield "SADD", name, *database.smembers(name)
            case "string" if database.ttl(name) < 0:
                yield "SET", name, database.get(name)


def main(number):
    with TemporaryDirectory() as folder, Service(Path(folder)) as service:
        answers = {path: service.get(path) for path in fill(service)}
        for process in service.descendants("dynascope_worker"):
            process.suspend()
        waiting = service.submit(**QUICK)
        database = redis.Redis(
            unix_socket_path=str(service.data_dir / "redis/socket"), decode_responses=True
        )
        content = {"answers": answers, "waiting": waiting, "redis": list(as_commands(database))}
        with zipfile.ZipFile(
            Path(__file__).with_name(f"format-{number}.zip"), "x", zipfile.ZIP_LZMA
        ) as kept:
            kept.writestr("content.json", json.dumps(content))
            for file in sorted((service.data_dir / "store").rglob("*.*")):
                kept.write(file, file.relative_to(service.data_dir))
        service.kill()


if __name__ == "__main__":
    main(int(sys.argv[1]))
