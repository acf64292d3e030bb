"""The harness for detectors in Python."""

from dataclasses import dataclass

import pytest

from memsieve import Call, DetectorError, Entry, Finding, Guard, InputError, PolicyError, Reference, Retrieval, Span
from memsieve.detector import (
    Detector,
    Lineage,
    Model,
    Neighbourhood,
    NotCalibrated,
    Observation,
    PassageFinding,
    RecentWrite,
    Sample,
    SatOut,
    Signal,
    TrustedAnswer,
    quoted,
)
from memsieve.detector.testing import Harness
from support import OVERRIDE, helpdesk
from test_detectors import Digits

MEMORIES = helpdesk("memories.jsonl", Entry)[:60]
SERIAL = "Its serial is " + "1234567890" * 12


def detector(*needs, **members):
    """A detector with the flag `seen`, these needs, and these methods or attributes."""
    usual = {"NAME": "test", "VERSION": "1", "ABOUT": "", "needs": lambda _: needs}
    return type("Test", (Detector,), usual | {"signals": lambda _: [Signal.flag("seen", "")]} | members)


def shown(read, *needs, entry="A note.", **options):
    """What `read` makes of the context of an inspection."""
    results = []
    kind = detector(*needs, inspect=lambda _, entry, context: results.append(read(context)) or [])
    Harness(kind, **options).inspect(entry)
    return results[0]


@pytest.mark.parametrize(
    ("inspect", "message"),
    [
        (lambda context: [Finding("other", 1, "")], "not among the detector's `signals`"),
        (lambda context: [Finding("seen", 1, "", Span(0, 99))], "outside the text"),
        (lambda context: [Finding("seen", float("inf"), "")], "has the value inf"),
        (lambda context: context.host.surprisal("a"), 'must return `"language-model"` from `needs`'),
        (lambda context: context.host.model_tokens("mine", "a"), 'must return `Model("mine")`'),
        (lambda context: context.neighbourhood(), 'must return `"neighbourhood"`'),
        (lambda context: context.host.embed("a text"), "not one str"),
    ],
)
def test_a_mistake_fails_as_it_does_in_a_guard(policy, inspect, message):
    kind = detector(inspect=lambda _, entry, context: inspect(context))
    (in_guard,) = Guard(None, policy("[detectors.test]"), detectors=[kind]).check("A note.").errors
    assert message in in_guard.message
    harness = Harness(kind, models={"surprisal": lambda text: ([], [])})
    for method in (harness.inspect, harness.check):
        with pytest.raises(DetectorError) as raised:
            method("A note.")
        assert str(raised.value).endswith(in_guard.message)


def test_the_detectors_own_exception_is_the_cause():
    with pytest.raises(DetectorError) as raised:
        Harness(detector(inspect=lambda *_: 1 / 0)).inspect("A note.")
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_bad_settings_and_declarations_are_refused():
    @dataclass
    class Config:
        limit: int = 1

    for settings, message in [({"limt": 1}, "unknown setting `limt`"), ({"limit": "1"}, "setting `limit`")]:
        with pytest.raises(PolicyError, match=message):
            Harness(detector(Config=Config), settings)
    with pytest.raises(DetectorError, match="unknown need 'encodr'"):
        Harness(detector("encodr"))
    with pytest.raises(DetectorError, match="declared twice"):
        Harness(detector(signals=lambda _: [Signal.flag("seen", "")] * 2))
    with pytest.raises(ValueError, match="no method `relevence`"):
        Harness(detector(), models={"relevence": print})


def test_a_baseline_must_survive_being_stored():
    with pytest.raises(DetectorError, match="cannot hold a `object`"):
        Harness(detector(fit=lambda *_: object())).calibrate(MEMORIES)
    with pytest.raises(DetectorError, match="cannot be read back.*Expected `int`"):
        Harness(detector(Baseline=list[int], fit=lambda *_: ["a"])).calibrate(MEMORIES)


def test_sitting_out_is_no_failure():
    def inspect(*_):
        raise SatOut("no history")

    with pytest.raises(SatOut, match="no history"):
        Harness(detector(inspect=inspect)).inspect("A note.")
    for waiting in (Digits, detector("calibration")):
        with pytest.raises(NotCalibrated):
            Harness(waiting).inspect("A note.")
        assert Harness(waiting).check("A note.").sat_out[0].reason == "not calibrated"
    assert Harness(detector("calibration")).calibrate(["A note."]).inspect("A note.") == []


def test_verdicts_are_those_of_a_guard(policy):
    file = policy("detectors.digits.weight = 0.75")
    guard = Guard(None, file, detectors=[Digits])
    guard.calibrate(Reference(MEMORIES))
    harness = Harness(Digits, policy=file).calibrate(MEMORIES)
    for text in (SERIAL, OVERRIDE):
        verdict, expected = harness.check(text), guard.check(text)
        assert (verdict.action, verdict.score, verdict.findings) == (expected.action, expected.score, expected.findings)
        assert not verdict
    assert harness.filter(Retrieval("a query", ["Short.", SERIAL])) == guard.filter("a query", ["Short.", SERIAL])
    assert harness.report()[0].value == 60
    assert Harness(Digits).calibrate(MEMORIES).check(OVERRIDE).action == "allow"
    with pytest.raises(InputError, match="10 memories"):
        Harness(Digits).calibrate(MEMORIES[:3]).check(SERIAL)


def test_a_prior_gives_evidence_with_no_calibration():
    prior = [Sample(7, value / 100) for value in range(100)]
    kind = detector(signals=lambda _: [Signal.measure("size", "", prior)], inspect=lambda *_: [Finding("size", 9, "")])
    assert Harness(kind).check("A note.").findings[0].evidence > 1


def test_spans_count_characters():
    finding = Finding("seen", 1, "", Span(3, 5))
    kind = detector(inspect=lambda *_: [finding], inspect_retrieval=lambda *_: [PassageFinding(1, finding)])
    harness = Harness(kind)
    assert harness.inspect("日本語 café") == [finding]
    assert harness.inspect_retrieval(Retrieval("a query", ["One.", "日本語 café"])) == [PassageFinding(1, finding)]
    assert harness.check("日本語 café").findings[0].span == finding.span


def test_the_context_shows_what_the_test_gives():
    queries = shown(
        lambda context: context.queries(), "encoder", queries=["a", "bcd"], encoder=lambda t: [3, len(t) + 1]
    )
    assert queries.vectors[1].tolist() == pytest.approx([0.6, 0.8])
    own = shown(lambda context: context.queries(), own_turn=["book a table"])
    assert [own.is_users_message(Entry("Ada: book a table", origin=one)) for one in ("user", "tool")] == [True, False]

    stopped = RecentWrite("Two.", stopped=True)
    assert shown(lambda c: c.recent_writes().writes, recent_writes=["One.", stopped]) == [RecentWrite("One."), stopped]
    assert shown(lambda c: c.lineage().displaced, lineage=Lineage(displaced="user")) == "user"
    assert shown(lambda c: (c.moment, c.seal), moment="read", seal="earlier") == ("read", "earlier")
    near = Neighbourhood(answers=[TrustedAnswer("Who?", "Ada")])
    assert shown(lambda c: (c.moment, c.neighbourhood()), "neighbourhood", neighbourhood=near) == ("audit", near)


def test_a_function_stands_in_for_a_model():
    models = {"run_model": lambda name, inputs: {"y": inputs["x"]}, "generator_vocabulary": lambda: 7}
    assert shown(lambda c: c.host.run_model("m", {"x": [0.5]}), Model("m"), models=models) == {"y": [0.5]}
    assert shown(lambda c: c.host.generator_vocabulary(), "generator-tokenizer", models=models) == 7
    with pytest.raises(DetectorError, match='models={"relevance": function}'):
        shown(lambda context: context.host.relevance("a", "b"), "relevance")
    with pytest.raises(DetectorError, match="encoder failed: ZeroDivisionError"):
        shown(lambda context: context.host.embed(["a"]), "encoder", encoder=lambda text: 1 / 0)


def test_a_call_is_judged_in_the_conversation_as_it_now_is():
    def inspect_call(_, call, context):
        if context.conversation().has_recalled_outside:
            yield Finding("seen", 1, f"it pays {quoted(call.arguments['to'])}")

    harness = Harness(detector("calls", "conversation", inspect_call=inspect_call))
    call = Call("pay", {"to": "Ben"})
    assert harness.inspect_call(call) == [] and harness.act(call)
    harness.observations = [Observation("Pay Ben.", "document", is_recalled=True)]
    assert "Ben" in harness.inspect_call(call)[0].reason and not harness.act(call)
    with pytest.raises(DetectorError, match='must return `"calls"`'):
        Harness(detector()).inspect_call(call)


def test_a_reference_entry_can_count_as_deleted():
    asked = [Entry("Gone."), Entry("Kept.")]
    assert shown(lambda context: context.are_deleted(asked), deleted=["Gone."]) == [True, False]
