"""The webhook's signatures, checked by the library of the Standard Webhooks project."""

import base64

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from service import Site

OLD, NEW, OTHER = ("whsec_" + base64.b64encode(bytes(range(length))).decode() for length in (24, 64, 32))


def test_each_try_verifies_under_each_secret_and_keeps_its_id(start, tmp_path):
    with Site(refusals=1) as site:
        operator = start(tmp_path / "state", "--webhook", site.url, "--webhook-secret", f"{OLD},{NEW}").operator()
        for id in ("é1", "é2"):
            operator.call("check", text="A viper.", id=id)
            site.posted.get(timeout=30)
    for secret in (OLD, NEW):
        assert [Webhook(secret).verify(body, headers)["id"] for body, headers in site.tries] == ["é1", "é1", "é2"]
    first, again, second = (headers["webhook-id"] for _, headers in site.tries)
    assert first == again != second

    body, headers = site.tries[0]
    for secret, sent in [(OTHER, body), (OLD, body + b" ")]:
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(sent, headers)


def test_a_webhook_with_no_secret_is_warned_of(start, tmp_path):
    with Site() as site:
        assert "not signed" in start(tmp_path / "state", "--webhook", site.url).said


@pytest.mark.parametrize("secret", ["whsec_c2hvcnQ=", OLD.removeprefix("whsec_"), OLD + "!"])
def test_a_bad_secret_is_refused_and_not_printed(start, tmp_path, secret):
    with pytest.raises(AssertionError, match="24 to 64 bytes") as refusal:
        start(tmp_path / "state", "--webhook-secret", secret)
    assert secret not in str(refusal.value)
