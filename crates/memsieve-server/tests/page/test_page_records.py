"""What the page says of the past: reviews, the history, revocations and trends."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from reviewing import confirm, go_to, hold, loaded, press, rows, screen, sign_in
from service import OVERRIDE, ROOT

pytestmark = pytest.mark.browser

MEMORIES = [json.loads(line) for line in (ROOT / "examples/helpdesk/memories.jsonl").read_text().splitlines()[:60]]


def test_a_released_entry_is_under_released_and_in_the_history_with_who_and_when(page, service):
    operator = service.operator()
    held = operator.call("check", text=OVERRIDE)["held"]
    sign_in(page, service, service.command("token", "create", "ada", "--role", "operator"))
    press(page, "r", "Enter")
    expect(rows(page)).to_have_count(0)
    [review] = operator.read("reviews")
    when = review["at"].replace("Z", ".000Z")

    page.get_by_label("Status").select_option("released")
    expect(rows(page)).to_contain_text([re.compile(r"Released by ada \(token \w+\); its store has yet to collect it")])
    expect(page.locator(".reviews time")).to_have_attribute("datetime", when)
    operator.call(f"deliveries/{held}/acknowledge")
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#rows .standing")).to_have_text(f"Released by {review['reviewer']}")

    go_to(page, "History")
    expect(rows(page)).to_contain_text([f"Released by {review['reviewer']}", "quarantine"])
    expect(rows(page).first.locator("time")).to_have_attribute("datetime", when)


def test_the_history_has_reviews_from_the_command_line_and_from_users(page, service):
    operator = service.operator()
    service.command("held", "discard", hold(service, 1)[0])
    asked = operator.call("check", text="A heron.", origin="user")["held"]
    operator.call(f"challenges/{asked}/confirm")
    go_to(sign_in(page, service), "History")
    reviews = page.locator("#rows li:has(.review) .preview")
    expect(reviews).to_have_text(["Confirmed by its user", re.compile("Discarded by .*local account")])
    assert re.search("review +confirmed by its user at 20", service.command("held", "show", asked, "--format", "table"))


def test_rows_of_the_history_open(page, service):
    hold(service, 60)
    service.operator().call("check", text="A plain note.", id="plain", scope="north")
    go_to(sign_in(page, service), "History")
    expect(page.locator("#detail")).to_contain_text("The log keeps no text")
    expect(page.locator("#detail dd")).to_contain_text(["north", "plain"])

    page.get_by_role("button", name="Show more").click()
    expect(rows(page)).to_have_count(61)
    rows(page).last.get_by_role("button").click()
    expect(page.locator("#detail .text")).to_contain_text("Note 1 ")
    expect(page.locator(".findings")).to_contain_text("validation.override")
    page.get_by_label("Scope").fill("user-3")
    expect(rows(page)).to_have_count(1)


def test_a_revoked_source_shows_as_such_after_a_reload_and_can_be_undone(page, service):
    operator = service.operator()
    operator.call("check", text="A note.", id="got-in", source="site")
    hold(service, 1, "site")
    sign_in(page, service)
    page.get_by_role("button", name="Revoke this source").click()
    confirm(page)
    expect(page.locator("#notice")).to_contain_text("covers 1 logged write.")

    page.reload()
    expect(page.locator("#revoked li")).to_contain_text(["revokedWrites from site, up to"])
    expect(page.locator("#revoked").get_by_role("button", name="Undo")).to_be_in_viewport()
    expect(loaded(page).get_by_role("button", name="Revoke")).to_have_count(0)
    go_to(page, "Revoked")
    page.get_by_role("button", name="Undo").click()
    confirm(page)
    expect(page.locator("#revocations")).to_have_text("Nothing is revoked.")
    assert operator.read("revocations") == []
    go_to(page, "Queue")
    expect(page.get_by_role("button", name="Revoke this source")).to_be_enabled()


def test_a_revocation_does_not_pass_for_one_of_later_writes(page, service):
    operator = service.operator()
    for pattern in ("https://*/tips", "https://*/news"):
        operator.call("revocations", source=pattern, until="2020-01-01T00:00:00Z")
    operator.call("check", text="A note.", source="https://site/tips")
    hold(service, 1, "https://site/tips")
    sign_in(page, service)
    expect(page.locator("#revoked b")).to_have_text(["https://*/tips"])
    page.get_by_role("button", name="Revoke its later writes too").click()
    confirm(page)
    expect(page.locator("#revoked b")).to_have_text(["https://site/tips", "https://*/tips"])


def test_drift_tells_no_writes_from_no_baseline_and_is_of_all_actions(page, service):
    operator = service.operator()
    operator.call("check", text="An early note.", scope="early")
    operator.call("calibrate", memories=MEMORIES)
    screen(service, [{"text": text, "scope": "busy"} for text in ("One.", "Two.", "Three.", OVERRIDE)])
    go_to(sign_in(page, service), "Trends")
    for scope, drift in [("idle", "No writes"), ("early", "No baseline"), ("busy", "25.0%")]:
        page.get_by_label("Scope").fill(scope)
        expect(page.locator(".drift b")).to_have_text(drift)

    page.get_by_label("Action").select_option("quarantine")
    expect(loaded(page).locator(".cards b")).to_have_text(["1", "25.0%"])
    expect(page.locator("figure").first.locator(".column span")).to_have_class(["quarantine"])


@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Kathmandu"])
def test_days_begin_at_the_readers_midnight(new_page, service, zone):
    screen(service, [{"text": text} for text in ("One.", "Two.", "Three.")])
    day = datetime.now(UTC).date() - timedelta(days=5)
    midnight = int(datetime.combine(day, time(), ZoneInfo(zone)).timestamp())
    with closing(sqlite3.connect(service.state / "memsieve.db")) as database, database:
        # The first write is a second before midnight, and the others are at and after it.
        database.execute("UPDATE decisions SET at = ? + seq - 2", [midnight])

    page = sign_in(new_page(timezone_id=zone, locale="en-US"), service)
    go_to(page, "Trends")
    page.get_by_label("Period").select_option("Last 30 days")
    columns = loaded(page).locator("figure").first.locator(".column:has(span)")
    before = day - timedelta(days=1)
    titles = [f"{before:%b} {before.day}: 1", f"{day:%b} {day.day}: 2"]
    assert [column.get_attribute("title") for column in columns.all()] == titles
