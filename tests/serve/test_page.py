"""The page, as a person uses it, in the Chromium that is on PATH."""

import base64
import functools
import http.server
import shutil
import threading
import zipfile

import pytest
from axe_playwright_python.sync_playwright import Axe
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from limner.data.datasets import read_dataset

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
expect.set_options(timeout=60_000)

GIVE = """([type, name, data]) => {
  const given = new DataTransfer();
  given.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: given, clipboardData: given };
  document.body.dispatchEvent(new (type === "drop" ? DragEvent : ClipboardEvent)(type, options));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        arguments = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture
def page(browser, client):
    """The open page. Its test fails on a script error, or on any reach for an outside resource."""
    page = browser.new_page()
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line))
    page.goto(str(client.base_url))
    yield page
    page.close()
    assert not faults


def give(page, how, name, photo):
    page.evaluate(GIVE, [how, name, base64.b64encode(photo.read_bytes()).decode()])


def downloaded(page, folder):
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        archive.extractall(folder)
    return {record.photo.path.read_bytes(): record.captions for record in read_dataset(folder)}


def assert_accessible(page):
    results = Axe().run(page)
    assert results.violations_count == 0, results.generate_report()


def test_corrections_become_a_dataset(page, photos, alone, served, tmp_path):
    give(page, "drop", "ছবি.jpg", photos[0])
    give(page, "paste", "ছবি.jpg", photos[1])
    give(page, "drop", "../<img src=x>.jpg", photos[2])
    expect(page.get_by_role("status")).to_have_text("3 photos captioned")
    expect(page.get_by_role("heading", level=2).first).to_have_text("../<img src=x>.jpg")
    boxes = page.get_by_role("textbox")
    assert [box.input_value() for box in boxes.all()] == [alone[p].text for p in photos[::-1]]

    boxes.first.fill('<b>one</b> "espresso",\n একটি কাপ')
    page.locator(".others button").first.click()
    page.get_by_role("button", name="yours").click()
    for name in reversed(served):  # Through the other languages and back.
        page.get_by_label("Language").select_option(name)
        expect(page.get_by_role("status")).to_have_text("3 photos captioned")
        expect(boxes.first).to_have_attribute("lang", name)

    corrected = {photos[2].read_bytes(): ('<b>one</b> "espresso", একটি কাপ',)}
    untouched = {photo.read_bytes(): (alone[photo].text,) for photo in photos[:2]}
    assert downloaded(page, tmp_path / "all") == untouched | corrected
    page.get_by_label("Only corrected").check()
    assert downloaded(page, tmp_path / "some") == corrected


def test_a_dropped_folder_gives_its_photos_and_not_their_sidecars(page, photos, tmp_path):
    (tmp_path / "day 2").mkdir()
    for name in ("a.jpg", "a.jpg.xmp", "._a.jpg", "day 2/b.JPG"):
        shutil.copy(photos[0], tmp_path / name)
    session = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})
    expect(page.get_by_role("heading", level=2)).to_have_text(["a.jpg", "b.JPG"])
    expect(page.get_by_role("status")).to_have_text("2 photos captioned")


def test_by_keyboard_alone(page, photos, served):
    expect(page.get_by_role("option")).to_have_count(len(served))
    with page.expect_file_chooser() as chooser:
        for key in ("Tab", "Tab", "Enter"):
            page.keyboard.press(key)
    chooser.value.set_files(photos[1])
    expect(page.get_by_role("status")).to_have_text("1 photo captioned")
    expect(page.locator("canvas")).to_be_hidden()
    for key in ("Tab", "Tab", "Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)

    word = served["en"].explain(photos[1]).words[1]
    expect(page.locator(".looked")).to_contain_text(f"“{word.text}”: looked most at the")
    shade = page.locator("canvas").evaluate(
        "c => [...c.getContext('2d').getImageData(0, 0, c.width, c.height).data]"
    )[3::4]
    assert shade == pytest.approx(204 * (1 - word.attention.ravel()), abs=2)
    assert page.locator("canvas").bounding_box() == page.locator(".frame img").bounding_box()

    page.keyboard.press("Tab")
    expect(page.get_by_role("textbox")).to_be_focused()
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("article")).to_have_count(0)
    expect(page.get_by_role("button", name="Choose photos")).to_be_focused()


def test_it_is_accessible_and_fits_a_phone(page, photos, tmp_path):
    assert_accessible(page)
    with Image.open(photos[1]) as photo:
        photo.save(tiff := tmp_path / f"{'long' * 30}.tif")  # No browser but Safari shows TIFF.
    (broken := tmp_path / "broken.jpg").write_bytes(photos[0].read_bytes()[:900])
    page.locator("#files").set_input_files([tiff, broken])
    expect(page.get_by_role("status")).to_have_text("1 photo captioned, 1 failed")
    expect(page.get_by_role("article", name="broken.jpg")).to_contain_text("No caption: ")
    expect(page.locator(".frame img").first).to_have_js_property("naturalWidth", photo.width)
    page.locator(".words button").last.hover()
    expect(page.locator("canvas").first).to_be_visible()
    assert_accessible(page)
    page.set_viewport_size({"width": 320, "height": 640})
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("document.documentElement.scrollWidth") == 320
    assert_accessible(page)


def test_a_locked_server_asks_for_its_key(page, locked, photos):
    page.goto(str(locked.base_url))
    give(page, "drop", "cat.jpg", photos[1])
    page.get_by_label("needs its key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_have_text("That is not the server's key.")
    page.get_by_label("needs its key").fill("open-sesame")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("1 photo captioned")


def test_the_api_reference_works_offline(page):
    page.get_by_role("link", name="API reference").click()
    expect(page.get_by_text("/api/caption")).to_be_visible()


def test_another_page_in_the_browser_is_refused(page, client, tmp_path):
    form = f'<form method="post" action="{client.base_url}/api/caption"><button>Go</button></form>'
    (tmp_path / "index.html").write_text(form)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{other.server_port}")
        other.shutdown()
    with page.expect_response("**/api/caption") as reply:
        page.get_by_role("button").click()
    assert reply.value.status == 403
