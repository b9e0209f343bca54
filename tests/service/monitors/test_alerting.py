"""From a metric to an alert: a real Prometheus, Alertmanager and vmagent, and webhooks."""

import json
import math
import os
import random
import re
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import numpy as np
import pytest
import standardwebhooks
import yaml

from benchmarks.processes import DYNASCOPE, Program, Service, eventually, free_port
from dynascope_cli.programs import find_program
from tests.service.helpers import QUICK, loopback_server, problem
from tests.service.monitors.steps import await_monitor, create, events

DEPLOY = Path(__file__).parents[3] / "deploy"
KEY = "key-for-prometheus"
TEXT = {"Content-Type": "text/plain; version=0.0.4"}


class Receiver:
    def __init__(self):
        self.status, self.calls = 204, []

    def __call__(self, headers, body):
        if (status := self.status) == 204:
            self.calls.append((body, headers))
        return status, {}, b""

    def verified(self, secret, kind):
        """The deliveries of one type, by id."""
        return {
            headers["webhook-id"]: standardwebhooks.Webhook(secret).verify(body, headers)
            for body, headers in list(self.calls)
            if json.loads(body)["type"] == kind
        }


class Exporter:
    """A vibration that is a clean cycle, until its `level` is raised."""

    def __init__(self):
        self.scrapes, self.level, self.is_up, self.chance = 0, 0, True, random.Random(1)

    def __call__(self, *_):
        self.scrapes += 1
        value = self.level + math.sin(self.scrapes / 2.3) + self.chance.gauss(0, 0.03)
        # Labels that the rules set too, and by which alone the series differ.
        lines = (f'vibration{{severity="{n}",alertname="{n}"}} {value}\n' for n in "ab")
        return 200, TEXT, "".join(lines if self.is_up else []).encode()


class Latencies:
    """A histogram of 2,000 requests every 0.2 s, of about 50 ms each until it is `slow`."""

    TICK, BOUNDS = 0.2, (0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, math.inf)

    def __init__(self, began):
        self.time, self.is_slow, self.chance = began, False, np.random.default_rng(0)
        self.counts = np.zeros(len(self.BOUNDS), int)

    def lines(self, moment, labels=""):
        while self.time < moment:
            seconds = self.chance.lognormal(math.log(0.5 if self.is_slow else 0.05), 0.5, 2_000)
            self.counts += (seconds[:, np.newaxis] <= self.BOUNDS).sum(axis=0)
            self.time += self.TICK
        return [
            f'http_request_duration_seconds_bucket{{{labels}le="{bound}"}} {count}'
            for bound, count in zip(
                [*map(float, self.BOUNDS[:-1]), "+Inf"], self.counts, strict=True
            )
        ]

    def past(self, labels):
        """As OpenMetrics, up to now."""
        moments = np.arange(self.time, time.time(), self.TICK)
        lines = (f"{line} {at:.3f}\n" for at in moments for line in self.lines(at, labels))
        return "".join(lines) + "# EOF\n"

    def __call__(self, *_):
        return 200, TEXT, "".join(f"{line}\n" for line in self.lines(time.time())).encode()


@pytest.fixture(scope="module")
def receiver():
    receiver = Receiver()
    with loopback_server(receiver) as receiver.address:
        receiver.webhook = {"url": f"http://{receiver.address}/hook"}
        yield receiver


@pytest.fixture(scope="module")
def service(tmp_path_factory, receiver):
    prometheus_url = f"http://127.0.0.1:{free_port()}"
    running = Service(
        tmp_path_factory.mktemp("alerting"),
        workers=1,
        lease_seconds=3,
        webhook_hosts=receiver.address,
        api_keys=f"{KEY},guest:key-for-guests",
        prometheus_url=prometheus_url,
        prometheus_owners="default",
    )
    running.http.headers["Authorization"], running.prometheus_url = f"Bearer {KEY}", prometheus_url
    with running:
        yield running


@pytest.fixture(autouse=True)
def no_monitors_left(service):
    """One left alarming would fire the next test's alerts."""
    yield
    for monitor in service.get("/v1/monitors")["items"]:
        service.http.delete(f"/v1/monitors/{monitor['id']}")


def prometheus(folder, service, job, alertmanager=None):
    """With the shipped configuration, pointed at this test's processes and sped up."""
    shutil.copytree(DEPLOY, folder, dirs_exist_ok=True)
    (folder / "dynascope-key").write_text(KEY)
    text = (DEPLOY / "prometheus.yml").read_text().replace("15s", "500ms")
    settings = yaml.safe_load(text.replace("api:8000", f"127.0.0.1:{service.port}"))
    settings["scrape_configs"].append(job)
    queue = {"batch_send_deadline": "200ms", "max_backoff": "500ms"}
    settings["remote_write"][0]["queue_config"] = queue
    if alertmanager:
        settings["alerting"] = {
            "alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]
        }
    (folder / "prometheus.yml").write_text(json.dumps(settings))
    program = find_program(["prometheus"], "prometheus", "Install it, or micromamba.")
    # Debian's build would otherwise take the machine's own configuration and data.
    files = ["--config.file=prometheus.yml", "--storage.tsdb.path=data"]
    address = service.prometheus_url.removeprefix("http://")
    return Program([program, f"--web.listen-address={address}", *files], folder)


def scrape_job(name, interval, target):
    return {
        "job_name": name,
        "scrape_interval": interval,
        "static_configs": [{"targets": [target]}],
    }


def query(service, expression):
    answer = httpx.get(f"{service.prometheus_url}/api/v1/query", params={"query": expression})
    return answer.json()["data"]["result"]


def test_the_shipped_configuration_and_rules_pass_promtool(tmp_path):
    shutil.copytree(DEPLOY, tmp_path, dirs_exist_ok=True)
    (tmp_path / "dynascope-key").touch()
    for check in (["check", "config", "prometheus.yml"], ["test", "rules", "alerts.test.yml"]):
        ended = subprocess.run(["promtool", *check], cwd=tmp_path, capture_output=True)
        assert ended.returncode == 0, ended


def test_ended_jobs_and_batches_are_reported_and_retried(service, receiver):
    receiver.status = 500
    job = service.run(**QUICK, webhook=receiver.webhook)

    def delivery():
        return service.get(f"/v1/jobs/{job['id']}")["webhook"]["delivery"]

    eventually(lambda: delivery()["answer"] == "HTTP 500")
    assert delivery()["status"] == "pending"
    receiver.status = 204
    eventually(lambda: delivery()["status"] == "delivered")
    [told] = receiver.verified(job["webhook"]["secret"], "job.succeeded").values()
    assert told["data"] == {"id": job["id"], "status": "succeeded"}
    assert service.get(f"/v1/jobs/{job['id']}")["webhook"]["secret"] is None

    secret = "whsec_" + "b" * 32
    batch = service.run_batch(jobs=[QUICK] * 2, webhook=receiver.webhook | {"secret": secret})
    [told] = eventually(lambda: receiver.verified(secret, "batch.finished")).values()
    assert told["data"]["id"] == batch["id"]


def test_a_change_fires_the_alert_and_the_webhook_through_a_restart(service, receiver, tmp_path):
    spec = {"name": "pump-7", "match": "vibration"}
    monitor = service.http.post("/v1/monitors", json=spec | {"webhook": receiver.webhook}).json()
    url, exporter = f"/v1/monitors/{monitor['id']}", Exporter()
    service.run(**QUICK)

    with (
        loopback_server(exporter) as target,
        prometheus(tmp_path, service, scrape_job("pump", "20ms", target)),
    ):
        await_monitor(service, url, state="steady")
        receiver.status, exporter.level = 503, 50
        firing = 'ALERTS{alertname="DynamicsChanged", alertstate="firing", severity="warning"}'
        alerts = eventually(lambda: len(found := query(service, firing)) == 2 and found)
        found = {(each["metric"]["monitor"], each["metric"]["source_severity"]) for each in alerts}
        assert found == {("pump-7", "a"), ("pump-7", "b")}

        panels = json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]
        for expression in (target["expr"] for panel in panels for target in panel["targets"]):
            filled = re.sub(r"\$__\w+", "5m", expression.replace("$monitor", ".*"))
            assert query(service, filled), expression

        service.kill()
        receiver.status = 204
        service.start()
        service.ready()
        event, secret = events(service, url)[0], monitor["webhook"]["secret"]
        message = f"msg_{monitor['id']}-1"
        told = eventually(
            lambda: receiver.verified(secret, f"monitor.{event['kind']}").get(message)
        )
        assert (told["data"]["name"], told["data"]["labels"]["instance"]) == ("pump-7", target)
        explained = ("summary", "observed", "expected", "onset_time", "watch")
        assert [told["data"][name] for name in explained] == [event[name] for name in explained]

        exporter.is_up = False

        # A scrape that times out ends the series too, so `ended` alone does not mark the last one.
        def has_every_sample():
            scraped = int(query(service, "count_over_time(vibration[1h])")[0]["value"][1])
            found = {(each["ended"], each["samples_seen"]) for each in service.get(url)["watches"]}
            return found == {(True, scraped)}

        eventually(lambda: not query(service, "vibration"))
        eventually(has_every_sample)


def test_a_declared_query_learns_from_history_and_slack_hears_what_was_seen(service, tmp_path):
    latencies, slack, alertmanager = Latencies(time.time() - 180), [], f"127.0.0.1:{free_port()}"

    def hear(_, body):
        slack.append(json.loads(body)["attachments"][0])
        return 200, {}, b"ok"

    with loopback_server(latencies) as target, loopback_server(hear) as slack_address:
        server = prometheus(tmp_path, service, scrape_job("shop", "200ms", target), alertmanager)
        (tmp_path / "past").write_text(latencies.past(f'job="shop",instance="{target}",'))
        backfill = ["promtool", "tsdb", "create-blocks-from", "openmetrics", "past", "data"]
        subprocess.run(backfill, cwd=tmp_path, check=True, capture_output=True)

        (tmp_path / "slack-url").write_text(f"http://{slack_address}/")
        routing = tmp_path / "alertmanager.yml"
        routing.write_text(routing.read_text().replace("10s", "0s\n  group_interval: 1s"))
        files = ["--config.file=alertmanager.yml", "--storage.path=alerts"]
        addresses = [f"--web.listen-address={alertmanager}", "--cluster.listen-address="]

        file = tmp_path / "monitors.yml"
        declared = yaml.safe_load(file.read_text().replace("[2m]", "[1s]"))["monitors"][0]
        quick = {"query_step": "500ms", "query_history": "3m", "min_change": 0.2}
        file.write_text(yaml.dump({"monitors": [declared | quick]}))

        with server, Program(["prometheus-alertmanager", *files, *addresses], tmp_path):
            eventually(lambda: httpx.get(f"{service.prometheus_url}/-/ready").is_success)
            bad = service.http.post("/v1/monitors", json={"name": "bad", "query": "rate(up)"})
            assert "expected type range vector" in problem(bad, 422)
            guest = {"Authorization": "Bearer key-for-guests"}
            refused = service.http.post("/v1/monitors", json=declared, headers=guest)
            assert "DYNASCOPE_PROMETHEUS_OWNERS" in problem(refused, 403)

            command = [*DYNASCOPE, "monitors", "apply", file, "--json", "--server", service.url]
            output = subprocess.check_output(command, env=os.environ | {"DYNASCOPE_API_KEY": KEY})
            url = f"/v1/monitors/{json.loads(output)['items'][0]['id']}"
            assert await_monitor(service, url, state="steady")["samples_seen"] > 250
            eventually(lambda: query(service, 'up{job="shop"}'))
            assert not slack

            latencies.is_slow = True
            told = eventually(lambda: slack)[0]
    event = events(service, url)[0]
    assert told["title"] == "DynamicsChanged is firing"
    assert told["text"].strip() == f"latency-p99 (job=shop): {event['summary']}"
    seen, expected = map(float, re.findall(r"[0-9.]*[0-9]", event["summary"]))
    assert seen > 0.5 and expected == pytest.approx(0.23, abs=0.02)
    eventually(lambda: "did not answer" in (service.get(url)["query_error"] or ""))


def test_vmagent_feeds_a_monitor_and_its_replaced_pods_retire(service, tmp_path):
    url, scrapes = create(service, match='ticks{pod=~"(steady|web)-.*"}'), []

    def exporter(*_):
        if (count := len(scrapes)) >= 150:
            return 200, TEXT, b'ticks{pod="steady-0"} NaN\nticks{pod="web-last"} 1\n'
        scrapes.append(count)
        text = f'ticks{{pod="steady-0"}} {count}\nticks{{pod="web-{count // 10}"}} 1\n'
        return 200, TEXT, text.encode()

    with loopback_server(exporter) as target:
        job = scrape_job("pods", "20ms", target) | {"scrape_timeout": "20ms"}
        (tmp_path / "scrape.yml").write_text(json.dumps({"scrape_configs": [job]}))
        options = {
            "httpListenAddr": f"127.0.0.1:{free_port()}",
            "promscrape.config": "scrape.yml",
            "remoteWrite.url": f"{service.url}/api/v1/write",
            "remoteWrite.bearerToken": KEY,
            "remoteWrite.tmpDataPath": "queue",
            "remoteWrite.queues": 8,
            "remoteWrite.maxRowsPerBlock": 10,
        }
        with Program(["vmagent", *(f"-{k}={v}" for k, v in options.items())], tmp_path):

            def pods():
                return [watch["labels"]["pod"] for watch in service.get(url)["watches"]]

            eventually(lambda: pods() == ["steady-0", "web-last"])
            monitor = service.get(url)
    history = service.get(f"{url}/history", watch=monitor["watches"][0]["id"])
    ticks = [value for value in history["values"] if value is not None]
    # A scrape that times out on a busy machine is vmagent's own loss.
    assert ticks == sorted(ticks) and len(ticks) > 75
    assert (sum(monitor["samples_dropped"].values()), events(service, url)) == (0, [])
