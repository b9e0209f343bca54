"""Retries and errors, against a stubbed transport."""

import subprocess
import sys
import time
from email.utils import formatdate

import httpx
import pytest

from dynascope_client import Client, ClientError, ServiceError, UnreachableError

JOB = {
    "id": "1",
    "analysis": "rqa",
    "status": "queued",
    "progress": 0,
    "params": {},
    "summary": [],
    "error": None,
    "artifacts": [],
}


def accepted(**fields):
    return httpx.Response(202, json=JOB | fields)


def problem(status, **headers):
    headers["content-type"] = "application/problem+json"
    return httpx.Response(status, json={"status": status, "detail": "Because."}, headers=headers)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(time, "sleep", taken.append)
    return taken


def stubbed(*answers, **options):
    """A client that gets these answers in turn, and the requests that it sends."""
    waiting, sent = list(answers), []

    def answer(request):
        sent.append(request)
        if isinstance(found := waiting.pop(0), BaseException):
            raise found
        return found

    return Client("http://127.0.0.1:1", transport=httpx.MockTransport(answer), **options), sent


def test_a_request_is_sent_again_under_the_same_key(pauses):
    client, sent = stubbed(httpx.ReadError("lost"), problem(503), accepted(), accepted())
    client.submit("rqa", "s")
    client.submit("rqa", "s")
    keys = [request.headers["idempotency-key"] for request in sent]
    assert keys[0] == keys[1] == keys[2] != keys[3]
    assert len(pauses) == 2


def test_a_file_is_sent_whole_each_time(pauses, tmp_path):
    (path := tmp_path / "x.csv").write_text("1\n2\n")
    client, sent = stubbed(problem(503), problem(422))
    with pytest.raises(ServiceError):
        client.upload(path)
    assert [request.content for request in sent] == [b"1\n2\n"] * 2


def test_retry_after_is_honoured_as_seconds_and_as_a_date(pauses):
    later = formatdate(time.time() + 1_000, usegmt=True)
    answers = [problem(429, **{"retry-after": when}) for when in ("17", later, "soon")]
    stubbed(*answers, accepted())[0].submit("rqa", "s")
    assert pauses[0] == 17
    assert 900 < pauses[1] <= 1_000
    assert 0 < pauses[2] <= 1


@pytest.mark.parametrize("status", [401, 404, 422, 500])
def test_a_refusal_is_raised_at_once_in_the_services_words(status):
    with pytest.raises(ServiceError, match=r"^Because\.$") as raised:
        stubbed(problem(status))[0].job("1")
    assert raised.value.status == status


def test_retries_come_to_an_end(pauses):
    client, sent = stubbed(*[httpx.ConnectError("refused")] * 3, retries=2)
    with pytest.raises(UnreachableError, match="dynascope serve"):
        client.job("1")
    assert len(sent) == 3


def test_a_deletion_whose_answer_was_lost_succeeds(pauses):
    client, sent = stubbed(accepted(), httpx.ReadError("lost"), problem(404))
    client.job("1").delete()
    assert [request.method for request in sent] == ["GET", "DELETE", "DELETE"]


@pytest.mark.parametrize("status", [200, 302, 404])
def test_another_programs_answer_is_named_as_such(status):
    with pytest.raises(ServiceError, match="not as Dynascope does"):
        stubbed(httpx.Response(status, text="<html>"))[0].job("1")


def test_ctrl_c_cancels_the_job_that_run_waits_for():
    client, sent = stubbed(accepted(), KeyboardInterrupt(), accepted(status="cancelled"))
    with pytest.raises(KeyboardInterrupt):
        client.run("rqa", "s")
    assert sent[-1].url.path == "/v1/jobs/1/cancel"


def test_the_key_goes_in_the_header_and_an_id_stays_in_its_place(monkeypatch):
    monkeypatch.setenv("DYNASCOPE_API_KEY", "sesame")
    client, sent = stubbed(accepted(novelty=3))
    assert client.job("../series?x").novelty == 3
    assert sent[0].headers["authorization"] == "Bearer sesame"
    assert sent[0].url.raw_path == b"/v1/jobs/..%2Fseries%3Fx"


def test_lists_follow_their_cursor():
    pages = [{"items": [JOB], "next_cursor": "c"}, {"items": [JOB], "next_cursor": None}]
    client, sent = stubbed(*(httpx.Response(200, json=page) for page in pages))
    assert len(list(client.list_jobs())) == 2
    assert [request.url.query for request in sent] == [b"", b"cursor=c"]


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "127.0.0.1:port"])
def test_a_malformed_address_is_explained(url):
    with pytest.raises(ClientError, match="not a service's address"):
        Client(url)


def test_importing_the_client_loads_no_numerics():
    script = "import sys, dynascope_client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "numpy", "pandas", "polars", "dynascope"} & set(loaded)
