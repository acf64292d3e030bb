"""The page while the service is away, and after signing out."""

import signal

import pytest
from playwright.sync_api import expect

from reviewing import confirm, filter_source, go_to, hold, loaded, offer_token, press, rows, sign_in, sources_of

pytestmark = pytest.mark.browser

UNREACHABLE = "The service cannot be reached"
ROUTES = "**/v1/**"


def bad_gateway(route):
    route.fulfill(status=502, content_type="text/html", body="<h1>502 Bad Gateway</h1>")


@pytest.fixture
def restart(start, service):
    return lambda: start(service.state, "--listen", service.url.removeprefix("http://"))


@pytest.fixture(params=["stopped", "paused", "behind a failing proxy"])
def outage(request, page, service, restart):
    """A function that takes the service away, and one that brings it back."""
    return {
        "stopped": (service.kill, restart),
        "paused": (
            lambda: service.process.send_signal(signal.SIGSTOP),
            lambda: service.process.send_signal(signal.SIGCONT),
        ),
        "behind a failing proxy": (lambda: page.route(ROUTES, bad_gateway), lambda: page.unroute(ROUTES)),
    }[request.param]


def test_a_filter_that_is_set_in_an_outage_never_has_the_old_list_under_it(page, service, restart):
    hold(service, 2, "good")
    hold(service, 3, "evil")
    sign_in(page, service)
    page.locator("#pick-all").check()
    service.kill()
    filter_source(page, "evil")
    expect(page.locator("#list")).to_contain_text(f"This could not be loaded. {UNREACHABLE}")
    expect(rows(page)).to_have_count(0)
    expect(page.locator("#pick-all")).to_be_hidden()

    restart()
    expect(page.locator("#picked")).to_have_text("Pick all 3")
    page.locator("#pick-all").check()
    page.locator("#discard-picked").click()
    confirm(page)
    expect(page.locator("#list")).to_contain_text("Nothing here.")
    assert (sources_of(service, "held"), sources_of(service, "discarded")) == ({"good": 2}, {"evil": 3})


def test_a_late_answer_to_an_earlier_filter_is_not_shown(page, service):
    hold(service, 1, "good")
    hold(service, 1, "evil")
    sign_in(page, service)
    delayed = []
    page.route("**/v1/held?*good*", lambda route: delayed.append(route))
    with page.expect_request("**/v1/held?*good*"):
        filter_source(page, "good")
    expect(rows(page)).to_have_count(0)
    filter_source(page, "evil")
    expect(rows(page)).to_contain_text(["evil"])
    with page.expect_request_finished(lambda request: "good" in request.url):
        delayed[0].continue_()
    press(page, "d")
    expect(page.locator("dialog .targets")).to_contain_text("evil")


def test_an_outage_shows_by_itself_until_it_ends_and_nothing_is_done_meanwhile(page, service, outage):
    take_away, bring_back = outage
    hold(service, 1)
    sign_in(page, service)
    take_away()
    expect(page.get_by_role("alert")).to_contain_text(UNREACHABLE)
    press(page, "d", "Enter")
    expect(page.locator("#notice")).to_contain_text(f"Nothing was done. {UNREACHABLE}")

    bring_back()
    expect(page.locator("#outage")).to_be_hidden()
    assert sources_of(service, "held") == {"site": 1}


def test_signing_in_during_an_outage_opens_nothing(page, service, outage):
    take_away, bring_back = outage
    page.goto(service.url)
    take_away()
    offer_token(page, service.first_token)
    expect(page.locator("#notice")).to_contain_text(f"You are not signed in. {UNREACHABLE}")
    expect(page.get_by_role("alert")).to_contain_text(UNREACHABLE)
    expect(page.locator("main")).to_be_hidden()

    bring_back()
    expect(page.locator("#outage")).to_be_hidden()
    expect(page.locator("main")).to_be_hidden()


@pytest.mark.parametrize(
    ("does_arrive", "outcome", "left"),
    [
        (True, "The request did take effect. Released 1 entry.", 0),
        (False, "The request has not taken effect, or not in full. Released 0 of 1 entry.", 1),
    ],
)
def test_a_release_that_got_no_answer_is_looked_into(page, service, does_arrive, outcome, left):
    hold(service, 1)
    sign_in(page, service)

    def fail_from_now_on(route):
        if does_arrive:
            route.fetch()
        page.route(ROUTES, bad_gateway)
        bad_gateway(route)

    page.route("**/v1/release?*", fail_from_now_on)
    press(page, "r", "Enter")
    expect(page.locator("#notice")).to_contain_text(f"{UNREACHABLE}. It is not known whether")
    page.unroute(ROUTES)
    expect(page.locator("#notice")).to_contain_text(outcome)
    expect(rows(loaded(page))).to_have_count(left)
    assert sources_of(service, "held").total() == left


def test_a_refusal_halfway_says_how_far_it_got_and_keeps_the_other_picks(page, service):
    hold(service, 30)
    sign_in(page, service)
    page.route("**/v1/discard?*", lambda route: route.fulfill(status=429, json={"error": "too many requests"}))
    page.route("**/v1/discard?*", lambda route: route.continue_(), times=1)
    page.locator("#pick-all").check()
    press(page, "d", "Enter")
    told = "Discarded 25 of 30 entries. The service cannot answer now: too many requests.×"
    expect(page.locator("#notice")).to_have_text(told)
    expect(page.locator("#picked")).to_have_text("5 of 5 picked")


def test_nothing_is_left_of_an_operator_who_has_signed_out(page, service):
    hold(service, 2, "private-source")
    service.operator().call("revocations", source="private-source")
    sign_in(page, service, service.command("token", "create", "private-name", "--role", "operator"))
    filter_source(page, "private")
    for view in ("History", "Trends", "Revoked", "Queue"):
        go_to(page, view)
    press(page, "x", "d", "Escape")
    page.get_by_role("button", name="Sign out").click()

    service.kill()
    offer_token(page, "nonsense")
    expect(page.locator("#notice")).to_contain_text(UNREACHABLE)
    expect(page.locator("main")).to_be_hidden()
    # A hidden box cannot be ticked, but its handler must have nothing to show either.
    page.locator("#pick-all").dispatch_event("click")
    values = page.evaluate("[...document.querySelectorAll('input')].map((input) => input.value).join()")
    assert not any(word in page.content() + values + page.url for word in ("private-", "Note 1", "user-1"))
    assert "private" not in values
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_revoked_token_closes_the_page(page, service):
    hold(service, 1)
    sign_in(page, service)
    token_id = page.locator("#reviewer").inner_text().split()[-1].rstrip(")")
    service.command("token", "revoke", token_id)
    expect(page.locator("#notice")).to_contain_text("no longer accepts this token")
    assert "Note 1" not in page.content()
