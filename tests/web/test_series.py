"""From a file to its profile."""

import re

import numpy as np
from playwright.sync_api import expect

from tests.web.steps import WAVE, button, choose_file, fits_the_screen, id_in_address

AMBIGUOUS = "date,x\n01/02/2020,1\n01/03/2020,5\n01/04/2020,2\n"


def test_a_file_and_one_click_give_the_profile(page):
    hours = np.datetime64("2024-01-01T00:00") + 60 * np.arange(len(WAVE))
    page.goto("/")
    rows = [f"{hour};{value:.4f}" for hour, value in zip(hours, WAVE, strict=True)]
    choose_file(page, "load.csv", "\n".join(["when;load", *rows]))
    expect(page.get_by_text("2,000 samples · every 1 h · from 2024-01-01 00:00")).to_be_visible()
    expect(page.locator(".plot")).to_contain_text("Feb")
    button(page, "Profile").click()
    expect(page.get_by_label("Findings")).to_contain_text("every 24 h (daily)")
    for name in ("Segments", "Spectrum", "Network", "Recurrence plot", "Fidelity"):
        expect(page.get_by_alt_text(f"Figure: {name}")).not_to_have_js_property("naturalWidth", 0)
    for fold in page.locator("details > summary").all():
        fold.click()
    expect(page.get_by_label("Python", exact=True)).to_contain_text('"profile"')
    page.set_viewport_size({"width": 360, "height": 700})
    assert fits_the_screen(page)
    with page.expect_download() as saved:
        button(page, "Save report").click()
    assert "every 24 h (daily)" in saved.value.path().read_text()


def test_german_load_shows_its_day_and_week(page, data):
    page.goto("/")
    page.get_by_label("Choose a file").set_input_files(data / "german_load.csv")
    button(page, "Profile").click()
    expect(page.locator(".lead")).to_contain_text("24 h (daily)")
    expect(page.locator(".lead")).to_contain_text("168 h (weekly)")


def test_an_example_is_reached_by_keyboard(page):
    page.goto("/")
    page.get_by_label("Choose a file").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_text("All 10,000 samples")).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_be_focused()


def test_an_example_leads_to_the_job_that_made_it(page):
    page.goto("/")
    page.get_by_role("button", name="Noise with memory").click()
    page.get_by_role("link", name="made by a job").click()
    expect(page.get_by_role("link", name="Open the new series")).to_be_visible()


def test_a_dropped_files_ambiguity_is_settled_in_place_and_can_be_revised(page, service, refusals):
    refusals.add(422)
    page.goto("/")
    dropped = page.evaluate_handle(
        "t => { const d = new DataTransfer(); d.items.add(new File([t], 'x.csv')); return d }",
        AMBIGUOUS,
    )
    page.locator(".drop").dispatch_event("drop", {"dataTransfer": dropped})
    expect(page.get_by_role("alert")).to_contain_text("The dates read both ways")
    button(page, "dmy").click()
    expect(page.get_by_text("every 1 month")).to_be_visible()
    first = id_in_address(page, "series")
    page.get_by_text("Read it differently").click()
    page.get_by_label("Date order").select_option("mdy")
    button(page, "Read it again").click()
    expect(page.get_by_text("every 1 day")).to_be_visible()
    assert service.http.get(f"/v1/series/{first}").status_code == 404


def test_zooming_finds_one_sample_in_a_million(page, service):
    values = np.zeros(1_000_000)
    values[500_000] = 7_000
    page.goto(f"/#/series/{service.upload(values)}")
    chart = page.locator(".plot")
    expect(chart).to_contain_text("6,000")
    box = chart.bounding_box()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 50)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.7 * box["width"], box["y"] + 50)
    page.mouse.up()
    expect(page.get_by_text(re.compile(r"Samples 3[\d,]{6} to 6[\d,]{6} of"))).to_be_visible()
    for key in "0" + "+" * 20:
        chart.press(key)
    stretch = page.get_by_text(re.compile("Samples 499,99. to 500,00. of 1,000,000"))
    expect(stretch).to_be_visible()
    page.reload()
    expect(stretch).to_be_visible()
    expect(chart).to_contain_text("6,000")
    expect(button(page, "Profile this stretch")).to_be_visible()


def test_an_outline_keeps_extremes_holes_and_times(service):
    values = np.c_[np.ones(10_000), np.random.default_rng(0).normal(size=10_000)]
    values[3_000:4_000, 1] = np.nan
    id = service.upload(values, step=0.5)
    path, channel = f"/v1/series/{id}/outline", service.get(f"/v1/series/{id}")["channels"][1]
    outline = service.get(path, channel=channel["name"], start=2_000, stop=6_000, buckets=4)
    assert outline["times"] == [index / 2 for index in outline["indices"]]
    for pair, start in enumerate(range(2_000, 6_000, 1_000)):
        kept, bucket = outline["values"][2 * pair : 2 * pair + 2], values[start : start + 1_000, 1]
        assert set(kept) == ({None} if start == 3_000 else {bucket.min(), bucket.max()})
    for query in ({"start": 10_000}, {"stop": 10_001}, {"channel": "x"}, {"buckets": 0}):
        assert service.http.get(path, params=query).status_code == 422
