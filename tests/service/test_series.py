import gzip
import io
import uuid

import numpy as np
import pytest

from tests.service.helpers import problem

CSV = b"time,a,b\n2024-01-01T00:00:00,1,4\n2024-01-01T00:01:00,,5\n2024-01-01T00:02:00,3,6\n"


def test_json_values_come_back_in_every_format(service):
    body = {"values": [1.5, None, 3], "step": 0.2, "name": "<b>wave</b>"}
    response = service.http.post("/v1/series", json=body)
    assert response.status_code == 201
    series, url = response.json(), response.headers["location"]
    assert service.get(url) == series
    assert (series["name"], series["length"], series["time"]["step"]) == ("<b>wave</b>", 3, 0.2)
    assert series["channels"] == [
        {"name": "value", "count": 2, "missing": 1, "min": 1.5, "max": 3.0, "mean": 2.25}
    ]
    assert service.get(f"{url}/values") == {"values": [1.5, None, 3.0]}
    npy = service.http.get(f"{url}/values", params={"format": "npy"}).content
    np.testing.assert_array_equal(np.load(io.BytesIO(npy)), [1.5, np.nan, 3])
    csv = service.http.get(f"{url}/values", headers={"Accept": "text/csv"}).content
    assert service.get(f"/v1/series/{service.upload(csv)}/values") == {"values": [1.5, None, 3.0]}


def test_long_values_stream_as_one_json_document(service):
    values = np.random.default_rng(1).normal(size=(60_001, 2))
    assert service.get(f"/v1/series/{service.upload(values)}/values")["values"] == values.tolist()


@pytest.mark.parametrize(
    "request_",
    [
        {"content": CSV, "headers": {"Content-Type": "application/json"}},
        {"content": gzip.compress(CSV)},
        {"files": {"file": ("log.csv", CSV)}},
    ],
)
def test_a_file_is_read_from_its_bytes_however_it_is_sent(service, request_):
    series = service.http.post("/v1/series", **request_).json()
    assert (series["time"]["kind"], series["time"]["step"]) == ("clock", 60)
    assert service.get(f"/v1/series/{series['id']}/values")["values"] == [[1, 4], [None, 5], [3, 6]]


def test_a_dry_run_shows_the_reading_and_stores_nothing(service):
    name = uuid.uuid4().hex
    query = {"dry_run": True, "column": "b", "name": name}
    response = service.http.post("/v1/series", content=CSV, params=query)
    assert (response.status_code, response.json()["id"]) == (200, None)
    assert response.json()["read_as"]["time_column"] == "time"
    assert name not in [series["name"] for series in service.get("/v1/series")["items"]]


def test_an_ambiguity_names_the_option_that_settles_it(service):
    dates = b"day,x\n01/02/2024,1\n02/02/2024,2\n03/02/2024,3\n"
    response = service.http.post("/v1/series", content=dates)
    assert "date_order" in problem(response, 422)
    settled = {response.json()["option"]: "dmy"}
    assert service.get(f"/v1/series/{service.upload(dates, **settled)}")["time"]["step"] == 86_400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b"", "empty"),
        (b'{"values": []}', "empty"),
        (b'{"values": [null, null]}', "missing"),
        (b'{"values": [1, 1e999]}', "infinite"),
        (b'{"values": [1, "two"]}', "number"),
        (b'{"values": [1, 2], "colour": 1}', "colour"),
        (b"x\n1\n2\ninf\n", "infinite"),
    ],
)
def test_bad_series_are_refused_with_the_cause(service, body, cause):
    assert cause in problem(service.http.post("/v1/series", content=body), 422)


def test_unknown_options_and_form_fields_are_refused(service):
    assert "colum: unknown" in problem(service.http.post("/v1/series?colum=a", content=CSV), 422)
    form = service.http.post("/v1/series", files={"file": CSV}, data={"column": "a"})
    assert "query" in problem(form, 422)


def test_pages_cover_every_series_once_newest_first(service):
    made = [service.upload(np.arange(3.0) + number) for number in range(5)]
    listed, page = [], {"next_cursor": ""}
    while page["next_cursor"] is not None:
        page = service.get("/v1/series", limit=2, cursor=page["next_cursor"])
        listed += [series["id"] for series in page["items"]]
    assert listed[:5] == made[::-1]
    assert len(listed) == len(set(listed))


def test_a_repeated_upload_makes_one_series(service):
    key = {"Idempotency-Key": uuid.uuid4().hex}
    first, again = (service.http.post("/v1/series", content=CSV, headers=key) for _ in range(2))
    assert (again.status_code, again.json()) == (201, first.json())
    assert "another request" in problem(
        service.http.post("/v1/series", content=b"1\n2", headers=key), 422
    )
    service.http.delete(first.headers["location"])
    assert "deleted" in problem(service.http.post("/v1/series", content=CSV, headers=key), 409)
