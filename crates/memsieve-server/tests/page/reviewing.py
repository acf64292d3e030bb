"""What the tests of the page share: filling the queue, and a reviewer's steps."""

import json
from collections import Counter

from playwright.sync_api import expect

from service import OVERRIDE

# Every wait is for a condition, so a long limit costs nothing. It is in milliseconds.
PATIENCE = 120_000


def hold(service, count, source="site"):
    """Has so many entries held, numbered from 1, and gives their ids in the queue."""
    entries = [
        {"id": f"{source} {n}", "text": f"Note {n} here. {OVERRIDE}", "source": source, "scope": f"user-{n}"}
        for n in range(1, count + 1)
    ]
    return [verdict["held"] for verdict in screen(service, entries)]


def screen(service, entries):
    file = service.state.parent / "entries.jsonl"
    file.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return [json.loads(line) for line in service.command("check", "--format", "jsonl", file).splitlines()]


def sources_of(service, status):
    labels = service.operator().read("held-labels", status=status, limit=5000)
    return Counter(label["source"] for label in labels)


def offer_token(page, token):
    page.get_by_label("Operator token").fill(token)
    page.keyboard.press("Enter")


def sign_in(page, service, token=None):
    page.goto(service.url)
    offer_token(page, token or service.first_token)
    return loaded(page)


def loaded(page):
    expect(page.locator("main")).to_be_visible()
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")
    return page


def go_to(page, view):
    link = page.get_by_role("link", name=view)
    link.click()
    expect(link).to_have_attribute("aria-current", "page")
    loaded(page)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def filter_source(page, source):
    page.get_by_label("Source", exact=True).fill(source)
    page.keyboard.press("Enter")


def rows(page):
    return page.locator("#rows > li")


def confirm(page):
    page.locator("dialog[open] .primary").click()
