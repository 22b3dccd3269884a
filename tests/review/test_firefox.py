"""The report's history, fields, focus, printing and clips in Firefox, opened from disk."""

import shutil
from base64 import b64decode

import pytest

from tests.results.sample import at
from tests.review.sources import report_of, rows_for
from tests.review.test_browsing import LONG, minutes
from tests.rig.fixtures import needing_server
from tests.rig.servers import installed

pytestmark = pytest.mark.firefox

FILL = """const field = document.querySelector(`[name=${arguments[0]}]`);
field.value = arguments[1];
field.dispatchEvent(new Event("input", { bubbles: true }));"""


class Page:
    def __init__(self, driver):
        self.driver = driver

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def choose(self, **fields):
        for name, value in fields.items():
            self.driver.execute_script(FILL, name, value)

    def press(self, *keys):
        from selenium.webdriver import ActionChains, Keys

        for key in keys:
            ActionChains(self.driver).send_keys(getattr(Keys, key)).perform()

    def expect(self, expression, value):
        from selenium.webdriver.support.wait import WebDriverWait

        def holds(driver):
            return driver.execute_script(f"return {expression}") == value

        WebDriverWait(self.driver, 15, 0.1).until(holds, f"{expression} is not {value!r}")

    def expect_text(self, selector, text):
        self.expect(f"document.querySelector('{selector}')?.textContent", text)


@pytest.fixture(scope="module")
def page():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox") or pytest.fail("Firefox is not on PATH")
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    with needing_server():
        service = webdriver.FirefoxService(str(installed("geckodriver", "bin/geckodriver")))
    with webdriver.Firefox(options, service) as driver:
        yield Page(driver)


def test_filters_history_focus_and_paper(page, tmp_path):
    report = report_of(tmp_path, *minutes("gate", 150), *minutes(LONG, 50))
    (tmp_path / "other.html").write_text("<h1>Elsewhere</h1>")
    page.driver.get(report.page.as_uri())
    page.choose(camera="gate", sinceTime="14:00", untilTime="22:01")
    page.expect_text("#caveat", "No recording is here for 8.0 h of this time: gate.")
    page.choose(sinceTime="22:30", untilTime="22:30")
    page.expect_text("#count", "1 of 200 events")
    page.choose(sinceTime="", untilTime="", since="2026-12-09")
    page.expect_text(".axis small", "2026-12-09")
    page.choose(since="2026-12-01")
    page.driver.get((tmp_path / "other.html").as_uri())
    for step in (page.driver.back, page.driver.refresh):
        step()
        page.expect_text("#count", "150 of 200 events")
        page.expect(
            "['camera', 'since'].map(n => document.forms[0][n].value)", ["gate", "2026-12-01"]
        )

    page.driver.execute_script("document.getElementById('next-page').focus()")
    page.press("ENTER", "TAB")
    page.expect_text(":focus strong", "2026-12-01 23:00:05")
    page.press("ENTER", "LEFT", "LEFT", "ESCAPE")
    page.expect_text(":focus strong", "2026-12-01 22:58:05")
    page.press("ENTER")
    page.expect("document.getElementById('viewer').open", True)
    page.driver.back()
    page.expect("document.getElementById('viewer').open", False)

    count = "document.title = document.getElementById('paper').children.length"
    page.driver.execute_script(f"addEventListener('beforeprint', () => {{ {count} }})")
    assert b64decode(page.driver.print_page()).startswith(b"%PDF")
    page.expect("document.title", "150")

    page.choose(camera=LONG)
    page.driver.set_window_size(390, 800)
    page.expect("document.documentElement.scrollWidth <= innerWidth", True)
    assert page.find(".card .camera").text.replace("\n", "") == LONG


def test_the_picture_the_clip_and_a_mark(page, sources, tmp_path):
    rows = rows_for(sources["vp9.webm"], at("01T08:00"), (5.3, 9))
    report = report_of(tmp_path, rows, clips=True)
    page.driver.set_window_size(1280, 900)
    page.driver.get(report.page.as_uri())
    page.find(".mark input").click()
    page.find(".card").click()
    page.find("#sights [name=picture]").click()
    page.expect("document.querySelector('#stage img').naturalWidth", 256)
    page.find("#jump").click()
    player = "document.querySelector('video')"
    page.expect(f"{player}.readyState > 1 && Math.round(10 * {player}.currentTime)", 30)
    next(report.page.parent.rglob("*.mp4")).unlink()
    page.driver.refresh()
    page.expect(
        "document.getElementById('stage').textContent.startsWith('The clip is not beside')", True
    )
    page.expect_text("#marked", "1 event marked as false")
