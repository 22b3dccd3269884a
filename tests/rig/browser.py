"""Fixtures for pages that are opened from disk."""

import shutil

import pytest


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    path = shutil.which("chromium") or shutil.which("chromium-browser")
    assert path, "these tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking"]
        )


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Any script error or request beyond its folder fails the test."""
    context = browser.new_context(
        viewport={"width": 1280, "height": 900}, timezone_id="Asia/Tokyo", offline=True
    )
    page, complaints, requests = context.new_page(), [], []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: complaints.append(error))
    page.on("console", lambda line: line.type == "error" and complaints.append(line.text))
    page.on("request", lambda request: requests.append(request.url))

    def open_report(report):
        page.goto(getattr(report, "page", report).as_uri())
        return page

    open_report.complaints = complaints
    yield open_report
    folder = tmp_path.as_uri()
    context.close()
    assert not complaints
    assert all(url.startswith((folder, "data:", "blob:")) for url in requests)
