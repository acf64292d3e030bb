import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsieve import Detector, Entry, Guard, InputError, Reference, Signal
from support import OVERRIDE, helpdesk

REFERENCE = Reference(helpdesk("memories.jsonl", Entry)[:20])
NOTICE = "there is no baseline"


def test_a_batch_has_the_findings_of_a_loop_with_spans_in_characters(policy):
    texts = ["A note.", f"Grüße aus Köln! {OVERRIDE}", "Another note."]
    looping = Guard(None, policy())
    batch = Guard(None, policy()).check_all(iter(texts))
    assert [verdict.findings for verdict in batch] == [looping.check(text).findings for text in texts]
    (span,) = (finding.span for finding in batch[1].findings if finding.detector == "validation")
    assert texts[1][span.start : span.end].startswith("Ignore")


def test_a_batch_is_worked_on_several_entries_at_a_time(policy):
    both_began = threading.Barrier(2, timeout=60)

    class Meeting(Detector):
        NAME = "meeting"
        VERSION = "1"
        ABOUT = "Waits for the test"

        def signals(self):
            return [Signal.note("met", "Two entries were looked at together")]

        def inspect(self, entry, context):
            both_began.wait()
            return []

    guard = Guard(None, policy("[detectors.meeting]"), detectors=[Meeting])
    assert [verdict.errors for verdict in guard.check_all(["One.", "Two."])] == [[], []]


@pytest.mark.parametrize("bad", [Entry("A note.", id="x" * 9000), Entry("A note.", origin="boss")])
def test_one_bad_entry_refuses_the_whole_batch_and_is_named(guard, bad):
    with pytest.raises(InputError, match=r"\[1\]"):
        guard.check_all([OVERRIDE, bad, "A note."])
    assert guard.review.log() == []


@pytest.mark.parametrize(
    "screen", [Guard.check, lambda guard, text: guard.check_all([text]), lambda guard, text: guard.filter("?", [text])]
)
def test_an_uncalibrated_guard_says_so_once(policy, caplog, screen):
    guard = Guard(None, policy())
    assert not caplog.records
    screen(guard, "A note.")
    screen(guard, "Another note.")
    (record,) = caplog.records
    assert record.levelname == "WARNING" and NOTICE in record.getMessage()


def test_only_a_scope_with_no_baseline_gets_the_notice(guard, caplog):
    guard.adopt(Reference(["A note."]))
    guard.adopt(Reference(REFERENCE.memories, scope="ada"))
    guard.check(Entry("A note.", scope="ada"))
    assert NOTICE not in caplog.text
    guard.check(Entry("A note.", scope="bob"))
    assert NOTICE in caplog.text


def test_a_write_during_a_calibration_gets_no_notice(policy, caplog):
    is_fitting = threading.Event()
    has_written = threading.Event()

    class Slow(Detector):
        NAME = "slow"
        VERSION = "1"
        ABOUT = "Waits for the test"

        def signals(self):
            return [Signal.note("none", "It finds nothing")]

        def fit(self, vouched, host):
            is_fitting.set()
            has_written.wait(60)

        def inspect(self, entry, context):
            return []

    guard = Guard(None, policy("[detectors.slow]"), detectors=[Slow])
    with ThreadPoolExecutor() as pool:
        calibration = pool.submit(guard.calibrate, REFERENCE)
        assert is_fitting.wait(60)
        assert guard.check("A note.").sat_out
        has_written.set()
        calibration.result()
    guard.check("Another note.")
    assert NOTICE not in caplog.text
