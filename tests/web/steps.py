"""What the web page's tests do again and again."""

import numpy as np

TICKS = np.arange(2_000)
WAVE = np.sin(2 * np.pi * TICKS / 24) + np.random.default_rng(0).normal(0, 0.05, TICKS.size)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose_file(page, name, text):
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Choose a file").set_input_files(file)


def id_in_address(page, section):
    page.wait_for_url(f"**/#/{section}/*")
    return page.url.rpartition("/")[2].partition("?")[0]


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")
