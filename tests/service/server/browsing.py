"""A real browser on the page, and what a user does there."""

import os
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import free_port

AXE = Path(__file__).parents[3] / ".tools/axe/node_modules/axe-core/axe.min.js"
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or pytest.skip("Chromium is not installed")
    if not AXE.exists():
        pytest.skip("axe-core is not installed; .ci/run does that")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-background-networking"])


@pytest.fixture
def visit(browser, start_server):
    """No visit may raise an error, break the content security policy or ask another site for anything."""
    context, faults = browser.new_context(viewport={"width": 1200, "height": 760}), []

    def visit(**settings):
        start_server(http_port=(port := free_port()), **settings)
        page, home = context.new_page(), f"http://127.0.0.1:{port}/"
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((home, "blob:")) or faults.append(request.url))
        page.goto(home)
        return page

    yield visit
    context.close()
    assert faults == []


def settle(page):
    expect(page.locator('[aria-busy="false"]')).to_have_count(2)


def add(page, text):
    before = page.locator("#findings li[data-id]").count()
    page.get_by_role("combobox", name="Add a finding").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("#findings li[data-id]")).to_have_count(before + 1)
    settle(page)


def open_file(page, path, text):
    path.write_text(text)
    page.locator("#file").set_input_files(path)


def row_of(page, finding):
    return page.locator(f'#findings-card li[data-id="{finding}"]')


def chance_of(page, disease):
    return page.locator(f'#differential li[data-id="{disease}"] .chance')


def audit(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png")
    page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run()")["violations"]
    assert [(each["id"], each["nodes"][0]["html"]) for each in found if each["impact"] in ("serious", "critical")] == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
