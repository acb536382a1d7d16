import base64
import hashlib
import json
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import replace

import pytest

import pipeline
from pipeline.render.html.page import PageWriter
from tests.support.annotated import dialogues
from tests.support.videos import write_video

BROWSER = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not BROWSER, reason="the page's script is tested only where Chromium is installed")

_HARNESS = """
const one = (selector) => document.querySelector(selector);
const seen = (selector) => [...document.querySelectorAll(selector)].filter((each) => each.getClientRects().length);
const notes = [];
%s
document.title = JSON.stringify(notes);
"""


def browse(tmp_path, html, actions):
    """Run `actions` after the page's own script, under the page's own security policy, and give their notes."""
    script = _HARNESS % actions
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    html = html.replace("script-src ", f"script-src 'sha256-{digest}' ")
    (tmp_path / "a.html").write_text(html.replace("</body>", f"<script>{script}</script></body>"), encoding="utf-8")
    options = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    command = [BROWSER, *options, f"--user-data-dir={tmp_path / 'profile'}", (tmp_path / "a.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True).stdout
    return json.loads(re.search("<title>(.*?)</title>", shown)[1])


def test_recipes_filter_sort_and_highlight(tmp_path, gold, predicted):
    sound = replace(gold, id="sound")
    actions = """
        const note = () => notes.push([seen(".arrow").length, seen(".document").length]);
        note();
        one("#worst").click();
        notes.push(one("#document-2").offsetTop < one("#document-1").offsetTop);
        one("#errors").click(); note();
        one("[data-class='anaphor:null']").click(); note();
        notes.push(one("#shown").textContent);
        one("#errors").click(); note();
        one(".chip").dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
        notes.push(seen(".arrow.lit").length);
        one(".chip.hue1").dispatchEvent(new MouseEvent("mouseover", { bubbles: true }));
        notes.push(seen(".arrow.lit").length);
    """
    notes = browse(tmp_path, pipeline.report([sound, predicted], gold=[sound, gold]).html, actions)
    assert notes == [[9, 2], True, [4, 1], [1, 1], "1 link in 1 document", [4, 2], 0, 1]


def test_a_dialogue_filters_to_its_errors_and_reveals_their_antecedents(tmp_path):
    (talk,) = dialogues(1, turns=4)
    gold, predicted = replace(talk, clusters=[[0, 9], [1, 4]]), replace(talk, clusters=[[1, 4]])
    actions = """
        const note = () => notes.push(seen(".row .index").map((each) => +each.textContent));
        note();
        one("#errors").click(); note();
        one(".errors .echo").click(); note();
        one("td [data-cluster]").click();
        notes.push(seen(".row .pinned").length);
    """
    assert browse(tmp_path, pipeline.report(predicted, gold=gold).html, actions) == [[1, 2, 3, 4], [4], [1, 4], 2]


def test_a_comparison_filters_to_the_documents_that_differ(tmp_path, gold, predicted):
    sound = replace(gold, id="sound")
    actions = """
        notes.push(seen(".document").length);
        one("#differing").click();
        notes.push(seen(".document h2").map((heading) => heading.textContent));
    """
    assert browse(tmp_path, pipeline.report([sound, predicted], against=[sound, gold]).html, actions) == [2, ["pear"]]


@pytest.mark.parametrize("clock_starts_s", [0, 10])
def test_a_click_on_a_step_plays_the_video_from_there(tmp_path, gold, clock_starts_s):
    video = write_video(tmp_path / "videos" / f"{gold.video}.webm", codec="libvpx-vp9")
    html = PageWriter([video], tmp_path / "a.html").render([gold], Counter())
    actions = f"const clockStart = {clock_starts_s};"
    actions += """
        const video = one("video");
        Object.defineProperty(video, "currentTime", { value: clockStart, writable: true });
        video.dispatchEvent(new Event("loadedmetadata"));
        video.play = () => notes.push(video.currentTime);
        for (const step of seen(".step").reverse()) {
            const { top } = step.getBoundingClientRect();
            one(".figure").dispatchEvent(new MouseEvent("click", { bubbles: true, clientY: top + 9 }));
        }
    """
    starts_s = [clock_starts_s + step.time[0] for step in reversed(gold.sentences)]
    assert browse(tmp_path, html, actions) == pytest.approx(starts_s)
