"""What a reviewer does with the report in Chromium: going back, printing, marking, and so on."""

import re
import shlex
from datetime import timedelta

import pytest

from tests.results.sample import at, failed, rows, run, video
from tests.review.browsing import READ, choose, exported, seen, times_on
from tests.review.sources import number_in, report_of, rows_for

pytestmark = pytest.mark.browser

LONG = "north-warehouse-loading-dock-by-the-old-railway-line-camera-"


def minutes(camera, count):
    start = at("01T22:00")
    return [video(f"{camera}/{n}", start + timedelta(minutes=n), (5, 9)) for n in range(count)]


@pytest.fixture
def site(tmp_path, show):
    """150 events on `gate` and 50 on `yard`, one a minute from 22:00."""
    return show(report_of(tmp_path, *minutes("gate", 150), *minutes("yard", 50)))


def focused(page):
    return page.evaluate("document.activeElement.querySelector('strong')?.textContent")


def read_share(page):
    band = seen(page.locator("#dated canvas[role=img]:visible").first)[6]
    return (band == READ).all(axis=1).mean()


def test_chosen_time_without_footage_is_drawn_and_warned_of(tmp_path, show):
    page = show(report_of(tmp_path, *(video(f"{c}/1", at("01T08:00"), (5, 9)) for c in "ab")))
    assert read_share(page) > 0.95
    choose(page, camera="a", sinceTime="00:00", untilTime="08:01")
    assert read_share(page) < 0.01 and len(times_on(page)) == 1
    assert page.inner_text("#caveat") == "No recording is here for 8.0 h of this time: a."
    page.click("#clear")
    for fields in ({"since": "2026-12-09"}, {"until": "2026-12-09"}):
        choose(page, **fields)
        assert page.inner_text(".axis") == "2026-12-09" and not read_share(page)
        assert "No recording is here for up to 24.0 h" in page.inner_text("#caveat")
    page.locator("#dated canvas[role=img]").first.hover()
    assert re.match(r"2026-12-09 1[12].*\nNo recording", page.inner_text("#tooltip"))


def test_one_minute_and_one_day_can_be_chosen(site):
    choose(site, camera="gate", since="2026-12-01", until="2026-12-01")
    assert site.inner_text("#count") == "120 of 200 events"
    choose(site, sinceTime="22:30", untilTime="22:30")
    assert times_on(site) == ["2026-12-01 22:30:05"] and not site.inner_text("#caveat")
    site.click("#clear")
    choose(site, camera="gate", opens="22:30", closes="22:30")
    assert times_on(site) == ["2026-12-01 22:30:05"]


def test_the_view_survives_leaving_reloading_and_going_back(site, tmp_path):
    def view():
        fields = site.eval_on_selector_all("[name]", "all => all.map(field => field.value)")
        return fields, times_on(site), site.locator(".lane:visible").all_inner_texts()

    whole = view()
    choose(site, camera="gate")
    of_gate = view()
    choose(site, sinceTime="23:00")
    chosen = view()
    assert whole != of_gate != chosen and chosen[1][0] == "2026-12-01 23:00:05"
    (tmp_path / "other.html").write_text("<h1>Elsewhere</h1>")
    site.goto((tmp_path / "other.html").as_uri())
    site.go_back()
    assert view() == chosen and len(exported(site)) == 90
    site.click("#next-page")
    assert len(times_on(site)) == 30
    site.reload()
    assert len(times_on(site)) == 30
    for earlier in (chosen, of_gate, whole):
        site.go_back()
        assert view() == earlier


def test_back_closes_the_viewer_and_focus_follows_the_reader(site):
    choose(site, camera="gate")
    site.locator(".card").first.click()
    site.reload()
    assert site.inner_text("#viewer-title") == "gate · 2026-12-01 22:00:05"
    site.go_back()
    assert site.locator("#viewer").is_hidden() and len(times_on(site)) == 60

    site.focus("#next-page")
    site.keyboard.press("Enter")
    site.keyboard.press("Tab")
    assert focused(site) == "2026-12-01 23:00:05"
    for key in ("Enter", "ArrowLeft", "ArrowLeft", "Escape"):
        site.keyboard.press(key)
    site.wait_for_function("() => document.activeElement.matches('.card') && !viewer.event")
    assert focused(site) == "2026-12-01 22:58:05" and site.input_value("#page") == "1"


def test_a_filter_chosen_as_the_viewer_closes_is_kept(site):
    site.locator(".card").first.click()
    site.evaluate("""() => {
      byId("close").click();
      Object.assign(document.forms[0].camera, { value: "yard" }).dispatchEvent(new Event("input"));
    }""")
    site.wait_for_function("() => location.hash === '#camera=yard'")
    for step in (lambda: None, site.reload):
        step()
        assert site.locator("#viewer").is_hidden()
        assert site.inner_text("#count") == "50 of 200 events"
    site.go_back()
    assert site.locator("#viewer").is_hidden() and len(times_on(site)) == 60


def test_paper_has_every_chosen_event_with_its_picture_and_the_filters(sources, tmp_path, show):
    spans = [(n / 15, n / 15 + 0.05) for n in range(150)]
    gate = rows_for(sources["b-frames.mp4"], at("01T08:00"), *spans)
    page = show(report_of(tmp_path, gate, video("yard/1", at("01T08:00"), (1, 2))))
    choose(page, camera="gate")
    pdf = page.pdf()
    # Each picture and each crop is drawn, though equal ones may be stored once.
    assert pdf.count(b"/Subtype /Image") > 100
    assert len(times_on(page)) == 60
    page.emulate_media(media="print")
    page.wait_for_selector("#paper .card")
    assert page.locator(".card:visible").count() == 150
    assert page.inner_text("#chosen") == "Filters: camera gate."


def test_the_marked_picture_is_shown_large_and_the_clip_goes_to_it(sources, tmp_path, show):
    report = report_of(tmp_path, rows_for(sources["b-frames.mp4"], None, (5.3, 9)), clips=True)
    page = show(report)
    page.click(".card")
    page.click("#sights [name=picture]")
    assert page.locator("#stage img").bounding_box()["width"] > 800
    assert number_in(seen(page.locator("#stage img"))) == 63
    page.click("#jump")
    page.wait_for_function("() => document.querySelector('video').readyState > 1")
    page.locator("video").evaluate("video => { video.controls = false; }")
    assert number_in(seen(page.locator("video"))) == 63

    next(report.page.parent.rglob("*.mp4")).unlink()
    page.reload()
    assert "The clip is not beside this page" in page.inner_text("#stage .missing")
    assert "ERR_FILE_NOT_FOUND" in show.complaints.pop()


@pytest.mark.parametrize(("width", "media"), [(1280, "screen"), (390, "screen"), (720, "print")])
def test_no_text_is_cut_off(tmp_path, show, width, media):
    videos = [video(f"{LONG}{n}/1", at("01T08:00"), (5, 9)) for n in "12"]
    bad = failed(f"{LONG}1/2", at("01T08:01"), error="the recording was never finalised")
    page = show(report_of(tmp_path, *videos, bad))
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.wait_for_selector(".card:visible")
    cut = page.evaluate("""() => [...document.querySelectorAll('main *')].filter((node) =>
      node.checkVisibility() && !node.matches('input, select, option') && (
        node.getBoundingClientRect().right > innerWidth ||
        (node.clientWidth && node.scrollWidth > node.clientWidth + 1))
    ).map((node) => node.outerHTML.slice(0, 80))""")
    assert cut == []
    assert page.locator(".card:visible .camera").all_inner_texts() == [f"{LONG}1", f"{LONG}2"]


def test_a_low_lane_is_painted_and_its_tooltip_is_on_screen(tmp_path, show):
    page = show(report_of(tmp_path, *(video(f"c{n:02}/1", at("01T08:00")) for n in range(60))))
    lane = page.locator("#dated canvas[role=img]").last
    lane.evaluate("lane => lane.scrollIntoView(false)")
    page.wait_for_function("() => !dated.lanes.at(-1).isStale")
    box = lane.bounding_box()
    page.mouse.move(box["x"] + box["width"] - 3, box["y"] + box["height"] - 3)
    tip = page.locator("#tooltip").bounding_box()
    assert box["y"] > 800 and tip["y"] + tip["height"] <= 900 and tip["x"] + tip["width"] <= 1280
    assert (seen(lane)[18, 100] == READ).all()


def test_marked_cards_give_a_command_that_dismisses_them(tmp_path, show):
    page = show(report_of(tmp_path / "it's $(here)", *minutes("gate", 70)))
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.locator(".mark input").nth(2).check()
    page.click("#next-page")
    page.locator(".card").last.click()
    page.keyboard.press("x")
    page.reload()
    page.click("#close")
    page.click("#copy")
    command = shlex.split(page.evaluate("navigator.clipboard.readText()"))
    assert command[:2] == ["dpa", "dismiss"] and run(*command[1:]).exit_code == 0
    left = {uri for (uri,) in rows(command[2], "SELECT uri FROM events")}
    assert {f"/archive/gate/{n}.mp4" for n in range(70)} - left == {
        "/archive/gate/2.mp4",
        "/archive/gate/69.mp4",
    }
