from playwright.sync_api import expect

from agents.testing import Turn, call


def test_from_an_empty_site_to_the_list_behind_a_figure(visit, inspect, site):
    page = visit("/")
    expect(page.get_by_role("link", name="Launch a task")).to_be_visible()
    expect(page.locator("#workers")).to_contain_text("1 alive")
    inspect(page, "overview-empty")

    site.reaches(site.launch(Turn("No.", faults=[400]), agent="payroll", prompt="It fails."), "failed")
    rejected = site.launch(call("pay", ref="A-1", amount=5), "Not paid.")
    site.decide(site.card(rejected), "reject")
    site.reaches(rejected, "completed")
    site.card(site.launch(call("pay", ref="A-2", amount=5), "Paid."))
    expect(page.locator("#needs")).to_contain_text("1 in your inbox")
    expect(page.locator("#needs")).to_contain_text("Send a payment A-2")
    expect(page.locator("#tools")).to_contain_text("rejected in 1 task")
    page.locator("#tasks-table summary").click()
    inspect(page, "overview")

    page.locator("#chart-tasks rect.failed").click()
    expect(page.locator("#tasks tbody tr")).to_have_count(1)
    expect(page.locator("#tasks tbody tr")).to_contain_text("It fails.")
