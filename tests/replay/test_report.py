import html
import os
import re
import shlex
import shutil
import subprocess

import pytest
from support import LEFT, PROMPTS, demo_records, labels, write_bag

from aga_ros import Perceiver

NAME = '<b>"=1+1</b> ../grün'
# Runs in the page, and leaves what the browser made of it in the title.
PROBE = """<script>onload = () => {
const all = (x) => [...document.querySelectorAll(x)];
document.title = [
  all("img").filter((x) => x.naturalWidth == 128).length, all("article").length,
  all("#objects .depth circle").length, all("b").length,
  performance.getEntriesByType("resource").length,
  document.documentElement.scrollWidth <= innerWidth, all("#objects h3")[0].textContent
].join(" ") }</script>"""


@pytest.fixture
def report(run, perceiver, frames, tmp_path):
    perceiver.enroll(NAME, frames[0], box=PROMPTS["mug"])
    records = [
        message
        for message in demo_records(5)
        if (message[0], message[1].header.seq) != (LEFT.replace("left", "right"), 4)
    ]
    run(
        "replay",
        write_bag(tmp_path / "my run.bag", records),
        "--gallery",
        "gallery",
        "--out",
        "OUT",
    )
    return tmp_path / "OUT/report.html"


def test_a_strangers_command_enrolls_it(report, run, networks, frames):
    page = report.read_text("utf-8")
    assert "<td>1</td><td>a partner with the same stamp is missing" in page
    command = shlex.split(html.unescape(re.search("<code>(.*?)</code>", page)[1]))
    run(*command[1:])
    assert labels(Perceiver("gallery", networks=networks).detect(frames[8])) == [NAME, "NAME"]


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_the_page_stands_alone_in_a_browser_and_names_stay_text(report, tmp_path):
    page = tmp_path / "moved.html"
    page.write_text(report.read_text("utf-8") + PROBE, "utf-8")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    command = [
        *("chromium", "--headless", "--no-first-run", f"--user-data-dir={tmp_path / 'profile'}"),
        *(f"--disable-{feature}" for feature in quiet),
        *["--no-sandbox"] * (os.geteuid() == 0),
        *("--dump-dom", page.as_uri()),
    ]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90).stdout
    assert html.unescape(re.search("<title>(.*?)</title>", shown)[1]) == f"6 6 4 0 0 true {NAME}"
