"""docker-compose.yml's commands and settings, run as plain processes on loopback."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import httpx

from benchmarks.processes import DYNASCOPE, Program, Service, eventually, free_port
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


class Cluster(ExitStack):
    """Redis, SeaweedFS, and APIs and one-slot workers that each have a folder of their own."""

    def __init__(self, folder: Path, apis: int = 2, workers: int = 2, **settings: object):
        super().__init__()
        self._folder, self._settings = folder, settings_of(**settings)
        self._services = json.loads(compose_config(SECRETS).stdout)["services"]
        self._redis_port, self._s3_port = free_port(), free_port()
        self.redis, self.store = self._redis(), self._store()
        self.apis = [self._api(number) for number in range(apis)]
        self.workers = [self._worker(number) for number in range(workers)]

    def __enter__(self) -> Self:
        with ExitStack() as started:
            for program in (self.redis, self.store, *self.workers):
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
        return self._settings | {
            name: value.replace("@redis:6379", f"@127.0.0.1:{self._redis_port}").replace(
                "//store:8333", f"//127.0.0.1:{self._s3_port}"
            )
            for name, value in self._services[service].get("environment", {}).items()
        }

    def _arguments(self, service: str) -> list[str]:
        return [
            part.replace("0.0.0.0", "127.0.0.1") for part in self._services[service]["command"]
        ][1:]

    def _redis(self) -> Program:
        here = ["--bind", "127.0.0.1", "--port", str(self._redis_port)]
        return Program([redis_program(), *self._arguments("redis"), *here], self._folder / "redis")

    def _store(self) -> Program:
        weed = find_program(["weed"], "seaweedfs", "Install SeaweedFS, or micromamba.")
        ports = {
            f"{part}.port{grpc}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for grpc in ("", ".grpc")
        }
        ports["s3.port"] = self._s3_port
        here = ["-dir=.", "-volume.max=20", *(f"-{name}={port}" for name, port in ports.items())]
        command = [weed, "server", *self._arguments("store"), *here]
        return Program(command, self._folder / "store", self._environment("store"))

    def _api(self, number: int) -> Service:
        api = Service(self._folder / f"api-{number}", "api", self._environment("api"))
        api.command = [*DYNASCOPE, *self._arguments("api"), "--port", str(api.port)]
        api.http.headers["Authorization"] = f"Bearer {KEYS['ada']}"
        return api

    def _worker(self, number: int) -> Program:
        command = [*DYNASCOPE, *self._arguments("worker"), "--workers", "1"]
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
