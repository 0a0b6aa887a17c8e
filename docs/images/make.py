"""Make page.png and explain.png anew from the example photos: python docs/images/make.py

It needs the `serve` extra, the dev group, and Chromium on PATH.
"""

import shutil
import threading
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

import limner
from limner.outputs.picture import save_explanation
from limner.serve.app import create_app
from limner.serve.listening import listen, server_for, url_of

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parents[1] / "examples"
PHOTOS = [EXAMPLES / "coffee.jpg", EXAMPLES / "cat.jpg"]

captioner = limner.load("en")
explanation = captioner.explain(PHOTOS[0])
save_explanation(explanation, HERE / "explain.png")
# Point at a word that was copied from the words seen, or else at the longest.
pointed = max(explanation.words, key=lambda word: (word.copied, len(word.text)))

server = server_for(create_app([captioner]))
with listen("127.0.0.1", 0, None) as listener, sync_playwright() as playwright:
    thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
    thread.start()
    browser = playwright.chromium.launch(
        executable_path=shutil.which("chromium"),
        args=["--disable-gpu", "--disable-quic", "--disable-background-networking"],
    )
    page = browser.new_page(viewport={"width": 1120, "height": 800})
    page.goto(url_of(listener))
    page.locator("#files").set_input_files(PHOTOS)
    expect(page.get_by_role("status")).to_have_text("2 photos captioned", timeout=60_000)
    page.get_by_role("button", name=pointed.text, exact=True).first.hover()
    page.screenshot(path=HERE / "page.png", full_page=True)
    browser.close()
    server.should_exit = True
    thread.join()
