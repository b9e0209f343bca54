"""Changing monitors: PATCH, single watches, and a file applied with the command."""

import json
import subprocess

import pytest

from benchmarks.processes import DYNASCOPE, Service, eventually
from dynascope_cli.console import CommandError
from dynascope_cli.monitor_file import read_monitors
from dynascope_client import Client, ServiceError
from tests.service.helpers import problem
from tests.service.monitors.steps import (
    await_monitor,
    create,
    kinds,
    new_name,
    noise,
    outage,
    push,
    scored,
    times,
    write,
)


@pytest.fixture(scope="module")
def own_service(tmp_path_factory):
    with Service(tmp_path_factory.mktemp("editing"), workers=1, webhook_hosts="127.0.0.1") as own:
        yield own


def patch(service, url, **settings):
    return service.http.patch(url, json=settings).raise_for_status().json()


def test_an_edit_keeps_what_was_learnt_and_holds_for_the_samples_after_it(service):
    url = create(service, sensitivity=0.5)
    push(service, url, [100])
    scored(service, url)
    push(service, url, outage(399))
    edited = patch(service, url, name="renamed", direction="up", sensitivity=None)
    assert (edited["name"], edited["direction"], edited["sensitivity"]) == ("renamed", "up", 1)
    push(service, url, outage(seed=1))
    assert (scored(service, url)["threshold"], kinds(service, url)) == (2, ["anomaly", "returned"])
    push(service, url, [1_000])
    await_monitor(service, url, alarming=True)

    patch(service, url, transform=["difference"])
    await_monitor(service, url, state="learning", alarming=False, samples_seen=801)
    assert kinds(service, url)[2:] == ["anomaly", "reset"]


def test_an_edit_reaches_the_baseline_that_new_watches_start_from(service):
    url = create(service, baseline_series=service.upload(noise(2_000)))
    patch(service, url, min_change=200)
    push(service, url, [100, 0, 100, 1_000])
    scored(service, url)
    assert [e["index"] for e in service.get(f"{url}/events")["items"]] == [3]
    patch(service, url, baseline_series=service.upload(noise(2_000, level=1_000)))
    push(service, url, [1_000] * 3)
    monitor = scored(service, url)
    assert (monitor["state"], monitor["samples_seen"]) == ("steady", 3)


def test_an_edit_of_match_takes_effect_and_removes_what_no_longer_fits(service):
    name = new_name()
    url = create(service, match=f'{name}{{pod=~"a|b"}}')

    def pods_after_writing(moment):
        write(service, *(({"__name__": name, "pod": pod}, [(1, moment)]) for pod in "abc"))
        return [watch["labels"]["pod"] for watch in service.get(url)["watches"]]

    assert pods_after_writing(1_000) == ["a", "b"]
    patch(service, url, match=f'{name}{{pod!="a"}}')
    pods_after_writing(2_000)
    eventually(lambda: [w["labels"]["pod"] for w in service.get(url)["watches"]] == ["b", "c"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"sensitivity": 99}, "sensitivity:"),
        ({"name": None}, "name:"),
        ({"colour": None}, "colour: unknown"),
        ({"timezone": "Mars/Olympus"}, "timezone:"),
        ({"match": 'up{job=~"(a"}'}, "match:"),
        ({"match": {"__name__": "app_.*"}}, "selector"),
        ({"match": "up", "query": "up"}, "query:"),
        ({"query": "up"}, "DYNASCOPE_PROMETHEUS_URL"),
        ({"query_step": "1ms"}, "query_step:"),
        ({"webhook": {"url": "https://hooks.invalid/"}}, "webhook.url:"),
    ],
)
def test_a_bad_edit_names_the_field_and_changes_nothing(service, settings, cause):
    url = create(service)
    before = service.get(url)
    assert cause in problem(service.http.patch(url, json={"min_change": 1} | settings), 422)
    assert service.get(url) == before


def test_one_watch_can_be_reset_or_removed(service):
    monitor = Client(service.url).create_monitor("pumps")
    for pump in "abc":
        monitor.push(noise(300), times(300), labels={"pump": pump})
    eventually(lambda: monitor.refresh().samples_scored == 900)
    first, second, _ = monitor.watches
    monitor.reset(first).remove(second)
    for _ in range(2):  # At once, and after the scorer has done it.
        states = [(watch.labels["pump"], watch.state) for watch in monitor.watches]
        assert states == [("a", "learning"), ("c", "steady")]
        [event] = eventually(monitor.events)
        monitor.refresh()
    assert (event.kind, event.watch, len(monitor.history(first).values)) == ("reset", first.id, 300)
    with pytest.raises(ServiceError, match="no watch"):
        monitor.remove(second)
    assert monitor.update(min_change=3).min_change == 3


def test_a_file_is_applied_by_name_repeatably_and_wholly_or_not_at_all(own_service, tmp_path):
    file, client = tmp_path / "monitors.yml", Client(own_service.url)

    def command(*arguments, status=0):
        line = [*DYNASCOPE, "monitors", *map(str, arguments), "--server", own_service.url]
        ended = subprocess.run(line, capture_output=True, text=True)
        assert ended.returncode == status, ended.stderr
        return ended.stdout + ended.stderr

    def actions(*monitors, **options):
        return [(done.name, done.action) for done in client.apply_monitors(monitors, **options)]

    file.write_text(
        "monitors:\n- {name: a, match: 'up{job=~\"x.*\"}'}\n"
        "- {name: b, webhook: {url: 'http://127.0.0.1:9/'}}\n"
    )
    assert command("apply", file, "--dry-run") == "a: would be created\nb: would be created\n"
    assert not list(client.list_monitors())
    assert "whsec_" in command("apply", file)
    assert command("apply", file) == "a: unchanged\nb: unchanged\n"

    for bad, cause in (
        ({"name": "c", "sensitivity": 99}, "monitors.2.sensitivity"),
        ({"name": "c", "baseline_series": "none"}, "Monitor 'c'"),
        ({"name": "a"}, "declared twice"),
    ):
        with pytest.raises(ServiceError, match=cause) as refusal:
            actions({"name": "a", "min_change": 1}, {"name": "new"}, bad, prune=True)
        assert refusal.value.status == 422
    listed = json.loads(command("list", "--json"))["items"]
    assert [(each["name"], each["min_change"]) for each in listed] == [("a", 0), ("b", 0)]

    assert actions({"name": "a"}, prune=True) == [("a", "updated"), ("b", "deleted")]
    [monitor] = client.list_monitors()
    monitor.push(outage(305))
    eventually(monitor.events)
    assert "alarming (anomaly)" in command("list")
    assert "sample 300  a  anomaly  The signal dropped to 0" in command("events", "a")
    client.create_monitor("a")
    assert "2 monitors are named" in command("apply", file, status=1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("monitors:\n- name: a\n  name: b\n", "line 3: name is repeated"),
        ('monitors:\n- name: a\n  match: {job=~"a"}: b\n', "line 3"),
        ("", "must hold only"),
        ("monitors: [{name: !!binary aa==}]", "not text"),
        ("monitors: &all [{name: *all}]", "holds over"),
        ("monitors: [!!python/object/apply:os.getpid []]", "line 1"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, text, cause):
    (tmp_path / "file").write_text(text)
    with pytest.raises(CommandError, match=cause):
        read_monitors(tmp_path / "file")
