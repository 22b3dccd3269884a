"""Driving a report in a browser."""

import csv

import cv2
import numpy as np

EVENT, READ = (0x17, 0x47, 0x9E), (0xCF, 0xDB, 0xE8)
SEEK = """(video, time) => new Promise((resolve, reject) => {
  const seek = () => {
    video.pause();
    video.controls = false;
    video.onseeked = () => setTimeout(() => resolve(video.duration), 100);
    video.currentTime = time;
  };
  video.onerror = () => reject(video.error.message);
  if (video.error) video.onerror();
  if (video.readyState > 1) seek(); else video.onloadeddata = seek;
})"""


def seen(locator):
    png = np.frombuffer(locator.screenshot(), np.uint8)
    return cv2.imdecode(png, cv2.IMREAD_COLOR)[..., ::-1]


def times_on(page):
    return page.locator(".card strong").all_inner_texts()


def exported(page):
    with page.expect_download() as download:
        page.click("#export")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def choose(page, **fields):
    for name, value in fields.items():
        if name in ("camera", "find"):
            page.select_option(f"[name={name}]", label=value)
        else:
            page.fill(f"[name={name}]", value)
