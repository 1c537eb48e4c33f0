"""The page in real Chromium, against the real server."""

import csv
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from workspaces import add, texts

import cifre
from cifre.reader import specimens
from cifre.reader.workspace import edits

CHROMIUM = shutil.which("chromium")
QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
EXAMPLES = Path(__file__).parents[2] / "examples"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())


@pytest.fixture
def tab(browser):
    """Fails the test on any error in a script, and on any breach of the content security policy."""
    problems = []
    with browser.new_context() as context:
        context.set_default_timeout(30_000)
        context.on("weberror", lambda error: problems.append(error.error))
        context.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        yield context.new_page()
    assert not problems


def expect_at(tab, where, text):
    expect(tab.locator("#inspector[aria-busy=false] #where")).to_have_text(where)
    expect(tab.locator("#answer")).to_have_value(text)
    expect(tab.locator("#answer")).to_be_focused()


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def test_from_upload_through_correction_to_download(tab, serving):
    name = "<img src=x onerror=alert(1)>.jpg"
    rows = [line.split("\t") for line in (EXAMPLES / "table.txt").read_text().splitlines()]
    with serving() as address:
        tab.goto(address)
        with tab.expect_file_chooser() as chooser:
            tab.get_by_role("button", name="Choose files").click()
        picture = {"name": name, "mimeType": "image/jpeg", "buffer": (EXAMPLES / "table.jpg").read_bytes()}
        chooser.value.set_files([{**picture, "name": "broken.jpg", "buffer": b"oops"}, picture])
        expect(tab.locator("#page-name")).to_have_text(name)
        expect(tab.locator(".notice.problem")).to_contain_text("broken.jpg: not a JPEG")

        tab.locator("#boxes rect").nth(5).click()
        expect_at(tab, "Row 2, column 2", rows[1][1])
        tab.keyboard.type("007\n")
        expect(tab.locator("#tally")).to_have_text("1 cell checked, 1 corrected")
        tab.locator("#sheet .cell").first.click()
        expect_at(tab, "Row 1, column 1", rows[0][0])
        tab.keyboard.type("<b>Zoë</b>")
        tab.get_by_role("button", name="Download").click()  # with no Enter
        expect(tab.locator("#sheet .cell").first).to_have_text("<b>Zoë</b>")
        with tab.expect_download() as download:
            tab.get_by_role("button", name="CSV The same").click()
        with Path(download.value.path()).open(encoding="utf-8-sig", newline="") as file:
            saved = [[cell.removesuffix("?") for cell in row] for row in csv.reader(file)]
    rows[0][0], rows[1][1] = "<b>Zoë</b>", "007"
    assert saved == rows


def test_the_keyboard_alone_checks_reshapes_undoes_and_samples(tab, serving, workspace):
    add(workspace, "1.jpg", table=[["1?", "2"], ["3?", "4"]])
    add(workspace, "2.jpg", lines=[["5?", "?"]])
    with serving() as address:
        tab.goto(address)
        expect_at(tab, "Row 1, column 1", "1")
        press(tab, "Enter")
        expect_at(tab, "Row 2, column 1", "3")
        press(tab, "Control+Enter")
        expect_at(tab, "Line 1, number 1", "5")
        press(tab, "F2", "0", "ArrowRight", "a", "Enter")
        expect_at(tab, "Row 2, column 1", "3")
        press(tab, "Control+z")
        expect_at(tab, "Line 1, number 2", "?")
        press(tab, "Control+e", "Tab", "Enter")
        expect_at(tab, "Line 1, number 3", "")
        press(tab, "6", "Enter")
        expect_at(tab, "Row 2, column 1", "3")
        press(tab, "Delete", "Enter")
        expect(tab.locator("#resting-title")).to_have_text("No doubts left")
        assert texts(workspace) == ["1\t2\n\t4", "50 ? 6"]

        expect(tab.locator("#resting-title")).to_be_focused()
        press(tab, "Tab", "Enter")
        expect(tab.locator("#answer")).to_be_focused()
        press(tab, "9", "Enter")
        expect(tab.locator("#tally")).to_contain_text("1 wrong among 1 ")
        expect(tab.locator("#inspector[aria-busy=false] #verdict")).to_contain_text("sure")
        press(tab, "Enter")
        expect(tab.locator("#resting-text")).to_contain_text("1 wrong among 2 sampled cells (50%)")
        expect(tab.locator("#inspector")).to_have_attribute(
            "aria-busy", "false"
        )  # keys are ignored till then

        for name in ("1.jpg", "2.jpg"):
            expect(tab.locator("#page-name")).to_have_text(name)
            press(tab, "Control+e")
            tab.get_by_role("button", name="Page: Remove").press("Enter")
        tab.locator(".notice").get_by_role("button", name="Undo").press("Enter")
        expect(tab.locator("#page-list span")).to_have_text(["2.jpg"])
        expect(tab.locator("#sheet")).to_be_visible()


def test_answers_outlive_the_server_and_the_tab_and_never_overwrite_another_s(tab, serving, workspace):
    _, cells = add(workspace, lines=[["1?", "2?", "3?"]])
    with serving() as address:
        tab.goto(address)
        expect_at(tab, "Line 1, number 1", "1")
    press(tab, "7", "Enter")
    expect_at(tab, "Line 1, number 2", "2")
    press(tab, "8", "Enter")
    expect(tab.locator("#saving")).to_contain_text("2 not saved yet")
    tab.close()

    edits.answer(workspace, cells[1], "22")
    with serving(urlsplit(address).port):
        tab = tab.context.new_page()
        tab.goto(address)
        expect(tab.locator(".notice")).to_contain_text("“8” is not saved, as this cell was set to “22”")
        expect(tab.locator("#sheet .cell")).to_have_text(["7", "22", "3?"])
        tab.get_by_role("button", name="Use mine").click()
        edits.answer(workspace, cells[2], "33")
        expect(tab.locator("#sheet .cell")).to_have_text(["7", "8", "33"])
        expect(tab.locator("#tally")).to_have_text("3 cells checked, 3 corrected")
    assert texts(workspace) == ["7 8 33"]


def test_a_drawn_digit_is_read_on_a_phone_s_screen_behind_a_token(tab, serving):
    token = "a-token-for-the-tests"
    with serving(token=token) as address:
        tab.set_viewport_size({"width": 360, "height": 700})
        tab.goto(f"{address}?token={token}")
        tab.get_by_role("link", name="Draw").click()
        expect(tab.locator("#pad")).to_be_visible()
        pad = tab.locator("#pad").bounding_box()
        for stroke in ([(150, 40), (115, 115), (195, 115)], [(172, 70), (165, 165)]):
            for index, (x, y) in enumerate(stroke):
                tab.mouse.move(pad["x"] + x, pad["y"] + y, steps=2)
                if not index:
                    tab.mouse.down()
            tab.mouse.up()
        expect(tab.locator("#pad-text")).to_have_text("4")
        expect(tab.locator(".chart .best")).to_contain_text("4")
        assert token not in tab.url
        assert tab.evaluate("document.documentElement.scrollWidth") == 360
        tab.get_by_role("button", name="Clear").click()
        expect(tab.locator("#pad-text")).to_be_empty()


@pytest.mark.parametrize("degrees", [12, 102])
def test_the_boxes_of_a_tilted_page_lean_with_it(tab, serving, workspace, degrees):
    reader, flat = cifre.Reader(), specimens.table(3, shape=(4, 3)).image
    picture = flat.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=flat.getpixel((0, 0)))
    workspace.add(reader.read(picture)[0], reader)
    with serving() as address:
        tab.goto(address)
        expect(boxes := tab.locator("#boxes rect")).to_have_count(12)
        tilts = boxes.evaluate_all("boxes => boxes.map((box) => parseFloat(getComputedStyle(box).rotate))")
    assert [tilt % 360 for tilt in tilts] == pytest.approx([348] * 12, abs=2)
