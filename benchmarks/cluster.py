"""docker-compose.yml's commands and settings, run as plain processes on loopback."""

import json
import os
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

import httpx
from redis import Redis
from redis.backoff import ConstantBackoff
from redis.retry import Retry

from benchmarks.processes import (
    DYNASCOPE,
    CannotMountError,
    Program,
    Service,
    eventually,
    free_port,
    small_disk,
)
from benchmarks.processes import settings_environment as settings_of
from dynascope_cli.private_redis import redis_program
from dynascope_cli.programs import find_program

PROJECT = Path(__file__).parents[1]
KEYS = {"ada": "key-of-ada", "bo": "key-of-bo"}
SECRETS = {
    "DYNASCOPE_API_KEYS": ",".join(f"{owner}:{key}" for owner, key in KEYS.items()),
    "REDIS_PASSWORD": "redis-password",
    "STORE_SECRET": "store-secret",
}


def compose_config(secrets: dict[str, str]) -> subprocess.CompletedProcess[str]:
    compose = find_program(["docker-compose"], "docker-compose", "Install it, or micromamba.")
    command = [compose, "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    environment = {"PATH": os.environ["PATH"], **secrets}
    return subprocess.run(command, cwd=PROJECT, env=environment, capture_output=True, text=True)


def _client(port: int) -> Redis:
    """It waits for a server that is starting."""
    retry = Retry(ConstantBackoff(0.02), 500)
    client = Redis("127.0.0.1", port, password=SECRETS["REDIS_PASSWORD"], retry=retry)
    # Older releases of redis-py do not retry the first connection.
    retry.call_with_retry(client.ping, fail=lambda error: None)
    return client


def _replica_ports(primary: Redis) -> list[int]:
    info = primary.info("replication")
    replicas = (info[f"slave{number}"] for number in range(info["connected_slaves"]))
    return [replica["port"] for replica in replicas if replica["state"] == "online"]


class Cluster(ExitStack):
    """Redis, SeaweedFS, and APIs and one-slot workers that each have a folder of their own.

    Redis's folder is on `disk`, a tmpfs, if one can be mounted.
    """

    def __init__(self, folder: Path, apis: int = 2, workers: int = 2, **settings: object):
        super().__init__()
        self._folder = folder
        config = compose_config(SECRETS | settings_of(**settings))
        self._services = json.loads(config.stdout)["services"]
        self._redis_port, self._s3_port = free_port(), free_port()
        self.store, self.relay = self._store(), self._relay()
        self.disk: Path | None = None
        self.apis = [self._api(number) for number in range(apis)]
        self.workers = [self._worker(number) for number in range(workers)]

    def __enter__(self) -> Self:
        with ExitStack() as started:
            with suppress(CannotMountError):
                self.disk = started.enter_context(small_disk(self._folder / "disk", 200))
            self._servers = started.enter_context(ExitStack())
            self.redis = self._start_redis(self._redis_port)
            for program in (self.store, self.relay, *self.workers):
                started.enter_context(program)
            started.callback(self.store.kill)  # it takes long to stop politely
            for api in self.apis:
                api.start()
                started.callback(api.stop)
            for api in self.apis:
                api.ready()
            self.push(started.pop_all())
        return self

    def _environment(self, service: str) -> dict[str, str]:
        return {
            name: value.replace("@redis:6379", f"@127.0.0.1:{self._redis_port}").replace(
                "//s3:8333", f"//127.0.0.1:{self._s3_port}"
            )
            for name, value in self._services[service].get("environment", {}).items()
            if value is not None
        }

    def _command(self, service: str) -> list[str]:
        # Relative paths, since that of a socket must be short.
        return [
            part.replace("0.0.0.0", "127.0.0.1").replace("/data", "../store")
            for part in self._services[service]["command"]
        ]

    def _start_redis(self, port: int) -> Program:
        here = ["--bind", "127.0.0.1", "--port", str(port), "--logfile", str(self._folder / "log")]
        command = [redis_program(), *self._command("redis")[1:], *here]
        redis = Program(command, self._folder / "disk" / f"redis-{port}")
        self._servers.callback(redis.kill)
        redis.start()
        _client(port)
        return redis

    def fail_over(self) -> None:
        """Promote a new replica and give it Redis's address, as a DNS name or a proxy would.

        The old primary lives on as its replica, with all its connections open.
        """
        port = free_port()
        successor = self._start_redis(port)
        old, new = _client(self._redis_port), _client(port)
        for server in (old, new):
            server.config_set(
                "masterauth", SECRETS["REDIS_PASSWORD"], "repl-diskless-sync-delay", 0
            )
        new.replicaof("127.0.0.1", self._redis_port)
        eventually(lambda: port in _replica_ports(old))
        rewriting = ("aof_rewrite_scheduled", "aof_rewrite_in_progress")
        eventually(lambda: not any(map(new.info().get, rewriting)))
        # Earlier primaries are replicas too, and Redis would take whichever caught up first.
        old.execute_command("FAILOVER", "TO", "127.0.0.1", port)
        eventually(lambda: old.info().get("master_link_status") == "up")
        old.config_set("port", free_port())
        new.config_set("port", self._redis_port)
        old.replicaof("127.0.0.1", self._redis_port)
        successor.command += ["--port", str(self._redis_port)]
        self.redis = successor

    def _store(self) -> Program:
        weed = find_program(["weed"], "seaweedfs", "Install SeaweedFS, or micromamba.")
        ports = {
            f"{part}.port{grpc}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for grpc in ("", ".grpc")
        }
        here = ["-volume.max=20", *(f"-{name}={port}" for name, port in ports.items())]
        command = [weed, *self._command("store"), *here]
        return Program(command, self._folder / "store", self._environment("store"))

    def _relay(self) -> Program:
        socat = find_program(["socat"], "socat", "Install it, or micromamba.")
        addresses = [part.replace(":8333", f":{self._s3_port}") for part in self._command("s3")]
        return Program([socat, *addresses], self._folder / "relay")

    def _api(self, number: int) -> Service:
        api = Service(self._folder / f"api-{number}", "api", self._environment("api"))
        api.command = [*DYNASCOPE, *self._command("api")[1:], "--port", str(api.port)]
        api.http.headers["Authorization"] = f"Bearer {KEYS['ada']}"
        return api

    def _worker(self, number: int) -> Program:
        command = [*DYNASCOPE, *self._command("worker")[1:], "--workers", "1"]
        return Program(command, self._folder / f"worker-{number}", self._environment("worker"))

    def insist(self, method: str, path: str, **request: Any) -> dict[str, Any]:
        """Call whichever API answers, until the call succeeds."""

        def answer() -> dict[str, Any] | None:
            self.apis.append(self.apis.pop(0))
            response: httpx.Response = self.apis[0].http.request(method, path, **request)
            if response.status_code == httpx.codes.SERVICE_UNAVAILABLE:
                return None
            return response.raise_for_status().json()

        return eventually(answer)
