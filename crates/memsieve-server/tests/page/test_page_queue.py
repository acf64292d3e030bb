"""Moving through the queue, picking and deciding."""

import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from reviewing import confirm, filter_source, hold, loaded, press, rows, sign_in, sources_of
from service import OVERRIDE

pytestmark = pytest.mark.browser


def test_a_reviewer_reads_an_entry_releases_it_and_discards_the_rest_by_key(page, service):
    operator = service.operator()
    ids = [
        operator.call("check", text=f"Größe {n} 🙂. {OVERRIDE} Thanks.", scope=f"user-{n}")["held"] for n in range(4)
    ]
    sign_in(page, service)
    expect(page.locator("#detail mark")).to_have_text(OVERRIDE.rstrip("."))
    assert page.locator("#detail .bar span").first.bounding_box()["width"] > 50

    press(page, "j")
    expect(page.locator("#detail .text")).to_contain_text("Größe 1")
    press(page, "r", "Enter")
    expect(rows(page)).to_have_count(3)
    assert operator.call("deliveries/next")["held"] == ids[1]

    press(page, "x", "j", "x", "d", "Enter")
    expect(rows(page)).to_have_count(1)
    assert [operator.read(f"held/{id}")["status"] for id in ids] == ["held", "approved", "discarded", "discarded"]


def test_the_dialog_names_a_pick_that_is_out_of_view(page, service):
    ids = hold(service, 14)
    sign_in(page, service)
    press(page, "x", *"j" * 12, "r")
    dialog = page.locator("dialog")
    expect(rows(page).first).not_to_be_in_viewport()
    expect(dialog.locator("h2")).to_have_text("Release 1 picked entry?")
    expect(dialog.locator(".targets .preview")).to_have_text([f"Note 1 here. {OVERRIDE}"])
    expect(dialog).to_contain_text("The entry that is open is not picked")

    dialog.get_by_role("button", name="The open one instead").click()
    expect(dialog.locator(".targets .preview")).to_have_text([f"Note 13 here. {OVERRIDE}"])
    press(page, "Escape", "r", "Enter")
    expect(rows(page)).to_have_count(13)
    assert [held["id"] for held in service.operator().read("held", status="released")["entries"]] == ids[:1]


def test_a_discard_far_down_opens_the_next_row_and_keeps_the_picks(page, service):
    hold(service, 160)
    sign_in(page, service)
    for length in (100, 150):
        page.get_by_role("button", name="Show more").click()
        expect(rows(page)).to_have_count(length)
    for position in (4, 109):
        rows(page).nth(position).get_by_label("Pick").check()
    rows(page).nth(120).get_by_role("button").click()
    expect(page.locator("#detail .text")).to_contain_text("Note 121 ")
    page.locator("#detail").get_by_role("button", name="Discard").click()
    confirm(page)

    expect(page.locator("#detail .text")).to_contain_text("Note 122 ")
    expect(rows(page)).to_have_count(150)
    expect(page.locator("li.current")).to_be_in_viewport()
    expect(page.locator("#rows li:has(:checked)")).to_contain_text(["Note 5 ", "Note 110 "])
    expect(page.locator("#picked")).to_have_text("2 of 159 picked")


@pytest.mark.parametrize("count", [120, 1100])
def test_pick_all_takes_all_that_were_counted_and_none_that_came_later(page, service, count):
    hold(service, 3, "other")
    hold(service, count, "flood")
    sign_in(page, service)
    filter_source(page, "flood")
    expect(page.locator("#picked")).to_have_text(f"Pick all {count:,}")

    service.operator().call("check", text=OVERRIDE, source="flood before the tick")
    page.locator("#pick-all").check()
    expect(page.locator("#picked")).to_have_text(f"{count:,} of {count:,} picked")
    page.locator("#discard-picked").click()
    expect(page.locator("dialog h2")).to_have_text(f"Discard {count:,} picked entries?")
    expect(page.locator("dialog .sources li")).to_have_text([f"{count:,} from flood"])
    service.operator().call("check", text=OVERRIDE, source="flood after the tick")
    confirm(page)

    expect(page.locator("#notice")).to_contain_text(f"Discarded {count:,} entries.")
    expect(rows(page)).to_have_count(2)
    assert sources_of(service, "held") == {"other": 3, "flood before the tick": 1, "flood after the tick": 1}


def test_pick_all_takes_nothing_if_a_later_entry_seems_to_have_been_counted(page, service):
    hold(service, 60, "flood")
    sign_in(page, service)
    expect(page.locator("#picked")).to_have_text("Pick all 60")
    service.operator().call("check", text=OVERRIDE, source="a writer whose clock is behind")
    with closing(sqlite3.connect(service.state / "memsieve.db")) as database, database:
        database.execute("UPDATE held SET arrival = 1 WHERE source != 'flood'")
    page.locator("#pick-all").click()
    expect(page.locator("#notice")).to_contain_text("entries have come after the count")
    expect(page.locator("#discard-picked")).to_be_disabled()


def test_a_pick_does_not_reach_an_entry_that_has_come_again_under_its_id(page, service):
    operator = service.operator()
    held = operator.call("check", text=OVERRIDE, id="7", source="first")["held"]
    sign_in(page, service)
    press(page, "x")
    operator.call("forget", memories=[{"text": OVERRIDE, "id": "7"}])
    assert operator.call("check", text=OVERRIDE, id="7", source="second")["held"] == held
    press(page, "r", "Enter")
    expect(page.locator("#notice")).to_contain_text("Released 0 of 1 entry.")
    assert sources_of(service, "held") == {"second": 1}


def test_a_part_of_a_source_finds_it_and_the_filter_survives_a_reload(page, service):
    for source in ("https://evil.example.net/tips", "https://good.example.net/", "evil.example.net"):
        hold(service, 1, source)
    sign_in(page, service)
    filter_source(page, "evil.example.net")
    found = ["user-1 · document · https://evil.example.net/tips", "user-1 · document · evil.example.net"]
    expect(page.locator("#rows .labels")).to_have_text(found)

    page.reload()
    expect(page.locator("#rows .labels")).to_have_text(found)
    expect(page.get_by_label("Source", exact=True)).to_have_value("evil.example.net")
    page.get_by_label("Exact").check()
    expect(page.locator("#rows .labels")).to_have_text(found[1:])


def test_the_newest_come_first_by_choice(page, service):
    hold(service, 52)
    sign_in(page, service)
    page.get_by_label("Order").select_option("Newest first")
    expect(page.locator("#detail .text")).to_contain_text("Note 52 ")
    page.get_by_role("button", name="Show more").click()
    expect(page.locator("#rows .preview")).to_have_text([f"Note {n} here. {OVERRIDE}" for n in range(52, 0, -1)])
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_keys_work_while_a_select_has_the_focus_and_do_not_change_it(page, service):
    hold(service, 2)
    sign_in(page, service)
    page.get_by_label("Status").focus()
    press(page, "j", "r")
    expect(page.locator("dialog .targets")).to_contain_text("Note 2 ")
    press(page, "Enter")
    expect(rows(page)).to_have_count(1)
    expect(loaded(page).get_by_label("Status")).to_have_value("")
