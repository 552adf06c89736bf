import re

import pytest
from playwright.sync_api import expect

from agents.testing import Turn, call


@pytest.fixture(scope="module")
def tasks(site):
    paid = site.launch(call("pay", ref="ORD-20417", amount=25), "Paid.", prompt="請幫我退款", reference="TICKET-7")
    site.decide(site.card(paid))
    site.reaches(paid, "completed")
    failed = site.launch(Turn("No.", faults=[400]), prompt="Unbroken" * 60, agent="payroll", by="olga")
    site.reaches(failed, "failed")
    return paid, failed


def test_searching_and_filtering_keep_the_address_and_the_export_in_step(visit, inspect, tasks):
    page = visit("/tasks/", "vera")
    rows = page.locator("#tasks tbody tr")
    expect(rows).to_have_count(2)
    inspect(page, "history")
    page.keyboard.press("/")
    page.keyboard.type("d-204")
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("Send a payment")
    expect(page).to_have_url(re.compile(r"\?q=d-204$"))
    expect(page.get_by_role("searchbox")).to_be_focused()
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    exported = download.value.path().read_text("utf-8-sig")
    assert "請幫我退款" in exported and "Unbroken" not in exported

    page.get_by_label("Status").select_option("failed")
    expect(page.get_by_text("No task matches")).to_be_visible()
    page.reload()
    expect(page.get_by_label("Status")).to_have_value("failed")
    inspect(page, "history-nothing")
    page.get_by_role("link", name="Clear filters").click()
    expect(rows).to_have_count(2)


def test_rows_arrive_and_change_without_wiping_what_is_typed(visit, site, tasks):
    page = visit("/tasks/", "ann")
    page.get_by_role("searchbox").fill("live")
    expect(page.get_by_text("No task matches")).to_be_visible()
    task = site.launch(call("pay", ref="B-2", amount=1), "Paid.", prompt="A live one")
    row = page.locator(f"#task-{task}")
    expect(row).to_contain_text("Waiting")
    site.decide(site.card(task))
    expect(row).to_contain_text("Completed")
    expect(row).to_contain_text("Done")
    expect(page.get_by_role("searchbox")).to_have_value("live")
