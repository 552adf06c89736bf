"""The bundled agents on the demo stand-in, used as a person would use them."""

import re
import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests import sites


@pytest.fixture(scope="module")
def site():
    with sites.Site(FABLE_AGENTS="", ANTHROPIC_API_KEY="", ANTHROPIC_BASE_URL="") as running:
        yield running


def refunds(site, order):
    with closing(sqlite3.connect(site.folder / "home/sample-shop.sqlite3")) as shop:
        return shop.execute("SELECT count(*) FROM refunds WHERE order_id = ?", [order]).fetchone()[0]


def launch(page):
    page.get_by_label("What should it do?").press("Control+Enter")
    page.wait_for_url(re.compile(r"/tasks/\d+/"))
    page.evaluate("window.neverReloaded = true")


def test_a_refund_is_launched_watched_and_approved_in_a_second_tab(site, visit, inspect):
    page = visit("/tasks/new/", "olga")
    expect(page.get_by_text("not a language model")).to_be_visible()
    page.get_by_role("button", name="Refund order ORD-1001").click()
    expect(page.get_by_label("What should it do?")).to_have_value(re.compile(r"^Refund order ORD-1001"))
    inspect(page, "launch")
    launch(page)
    expect(page.locator("#task-status")).to_have_text("Waiting")
    assert refunds(site, "ORD-1001") == 0

    second = visit(page.url, "ann")
    expect(second).to_have_title(re.compile(r"^\(1\) "))
    inspect(second, "task-waiting")
    second.get_by_role("button", name="Approve").first.click()

    expect(page.locator(".answer")).to_contain_text("Refunded $89.99")
    expect(page.locator("#timeline")).to_contain_text("Approved by ann")
    expect(page.locator("#changes")).to_contain_text("Done")
    expect(second).not_to_have_title(re.compile(r"^\("))
    assert page.evaluate("window.neverReloaded") and refunds(site, "ORD-1001") == 1
    page.locator(".operation summary").first.click()
    inspect(page, "task-done")


def test_a_rejected_refund_changes_nothing(site, visit):
    page = visit("/tasks/new/?agent=refunds&prompt=Refund+order+ORD-1005")
    launch(page)
    page.locator("#timeline").get_by_role("button", name="Reject").click()
    page.locator("#timeline textarea:visible").fill("Outside our policy")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".answer")).to_contain_text("Outside our policy")
    expect(page.locator("#changes")).to_contain_text("Nothing changed")
    assert refunds(site, "ORD-1005") == 0


def test_a_rehearsal_shows_the_write_and_does_not_make_it(site, visit, inspect):
    page = visit("/tasks/new/?agent=refunds&prompt=Refund+order+ORD-1007&reference=https://example.com/t/7")
    page.get_by_label("Rehearsal").check()
    launch(page)
    expect(page.locator("#task-status")).to_have_text("Completed")
    expect(page.locator("#timeline")).to_contain_text("would wait for approval")
    expect(page.get_by_role("heading", name="Preview")).to_be_visible()
    assert refunds(site, "ORD-1007") == 0
    inspect(page, "task-rehearsal")


def test_inputs_are_checked_and_sent(site, visit, inspect):
    page = visit("/tasks/new/")
    page.get_by_role("radio", name="travel").check()
    page.get_by_role("button", name="Find hotels in Kyoto").click()
    page.get_by_label("Nights").fill("0")
    page.get_by_label("Files optional").set_input_files(
        {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"quiet room"}
    )
    page.get_by_role("button", name="Launch").click()
    expect(page.get_by_label("Nights")).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_label("Nights")).to_be_focused()
    inspect(page, "launch-inputs")

    page.get_by_label("Nights").fill("3")
    launch(page)
    assert site.get(re.search(r"/tasks/\d+", page.url)[0])["inputs"]["nights"] == 3
    with page.expect_download() as download:
        page.get_by_role("link", name="notes.txt").click()
    assert download.value.path().read_text() == "quiet room"


def test_a_plan_is_a_checklist(visit, inspect):
    page = visit("/tasks/new/?agent=research")
    page.get_by_role("button", name="Compare our three").click()
    launch(page)
    expect(page.locator("#task-status")).to_have_text("Waiting")
    expect(page.locator("#plan > .plan .in_progress")).to_have_count(1)
    inspect(page, "task-plan")


def test_an_admin_pauses_writes_on_the_agents_page(site, visit, inspect):
    site.post(
        "/rules", name="Large refunds", tool="process_refund", when="args.amount > 500", action="ask", approvals=2
    )
    page = visit("/agents/")
    expect(page.locator("#agent-refunds")).to_contain_text("Large refunds")
    page.get_by_role("button", name="Pause all writes").click()
    expect(page.locator("#banners")).to_contain_text("Writes are paused")
    inspect(page, "agents")
    page.get_by_role("button", name="Resume all writes").click()
    expect(page.locator("#banners")).not_to_contain_text("Writes are paused")
