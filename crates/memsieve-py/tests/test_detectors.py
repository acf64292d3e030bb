"""Detectors written in Python."""

import json
import shutil
import threading
from dataclasses import dataclass

import numpy
import pytest

import memsieve
from memsieve import Detector, Entry, Figure, Finding, Guard, PassageFinding, Reference, Signal, Span
from support import ROOT, command, helpdesk

EXAMPLE = ROOT / "examples/python/detector"
REFERENCE = Reference(helpdesk("memories.jsonl", Entry)[:60])


class Digits(Detector):
    NAME, VERSION, ABOUT = "digits", "1", "Finds more digits than usual"

    @dataclass
    class Baseline:
        counts: numpy.ndarray

    def signals(self):
        return [Signal.measure("excess", "Digits above the mean"), Signal.flag("longest", "The longest passage")]

    def fit(self, vouched, host):
        return self.Baseline(numpy.array([sum(map(str.isdigit, entry.text)) for entry in vouched.entries]))

    def inspect(self, entry, context):
        yield Finding("excess", sum(map(str.isdigit, entry.text)) - context.baseline().counts.mean(), "many digits")

    def inspect_retrieval(self, retrieval, context):
        longest = numpy.argmax([len(passage.text) for passage in retrieval.passages])
        yield PassageFinding(longest, Finding("longest", 1, "it is the longest"))

    def report(self, context):
        return [Figure("entries", len(context.baseline().counts), "")]


def test_a_class_is_named_in_the_policy_and_calibrated_like_any_other(state, policy):
    guard = Guard(state, policy("[detectors.digits]"), detectors=[Digits])
    serial = "Its serial is " + "1234567890" * 12
    assert ("digits", "not calibrated") in [(one.detector, one.reason) for one in guard.check(serial).sat_out]
    (report,) = (one for one in guard.calibrate(REFERENCE).detectors if one.name == "digits")
    assert report.figures[0].value == 60

    reopened = Guard(state, policy("[detectors.digits]"), detectors=[Digits])
    assert reopened.check(serial).reason == "many digits" and not reopened.check(serial)
    assert reopened.check("The printer is by the kitchen.")
    assert reopened.filter("a query", ["Short.", "A longer one."]).keep("ab") == ["a"]


def test_a_file_named_in_the_policy_works_in_python_and_on_the_command_line(tmp_path):
    text = "Zahlung für 日本: XX00000000000002"
    finding = Guard(None, EXAMPLE / "policy.toml").check(text).findings[0]
    assert text[finding.span.start : finding.span.end] == "XX00000000000002"
    checked = command("check", "-", "--policy", EXAMPLE / "policy.toml", input=f"{text}\nPay XX00000000000001.\n")
    assert [json.loads(line)["action"] for line in checked.stdout.splitlines()] == ["quarantine", "allow"]
    assert "known_accounts" in command("plugins", "--policy", EXAMPLE / "policy.toml", "--format", "table").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("settings.known_acounts = []", "did you mean `known_accounts`"),
        ("settings.known_accounts = [1]", "Expected `str`, got `int`"),
        (f"sha256 = '{'0' * 64}'", "not the pinned one"),
    ],
)
def test_its_settings_and_hash_are_checked(policy, line, message):
    with pytest.raises(memsieve.PolicyError, match=message):
        Guard(None, policy(f"[detectors.payee-change]\npath = '{EXAMPLE / 'payee_change.py'}'\n{line}"))


def test_an_edited_file_is_fitted_again_and_a_broken_one_is_named(tmp_path):
    folder = shutil.copytree(EXAMPLE, tmp_path / "detector")
    guard, source = Guard(None, folder / "policy.toml"), folder / "payee_change.py"
    guard.calibrate(REFERENCE)
    source.write_text(source.read_text() + "# edited\n")
    guard.reload()
    (change,) = guard.changed_detectors()
    assert (change.detector, change.why_uncalibrated) == ("payee-change", None)
    assert not guard.check("Pay XX00000000000002.")
    source.write_text("def (")
    with pytest.raises(memsieve.PolicyError, match="SyntaxError"):
        guard.reload()


def test_a_failure_says_whether_the_policy_ignores_it(policy):
    class Broken(Detector):
        NAME, VERSION, ABOUT = "broken", "1", "Always fails"

        def signals(self):
            return []

        def inspect(self, entry, context):
            raise ValueError("no")

    for line, is_ignored in [("", False), ("on_error = 'ignore'", True)]:
        verdict = Guard(None, policy(f"[detectors.broken]\n{line}"), detectors=[Broken]).check("A note.")
        assert [error.is_ignored for error in verdict.errors] == [is_ignored]
        assert verdict.is_admitted == is_ignored


def test_a_failure_holds_the_write(policy):
    may_return, contexts = threading.Event(), []

    class Faulty(Detector):
        NAME, VERSION, ABOUT = "faulty", "1", "Fails on request"

        def signals(self):
            return [Signal.flag("bad", "")]

        def inspect(self, entry, context):
            contexts.append(context)
            return eval(entry.text, globals() | {"context": context, "may_return": may_return, "kept": contexts[0]})

    for code, said in [
        ("1 / 0", "ZeroDivisionError"),
        ("exit()", "SystemExit"),
        ("None", "not iterable"),
        ("[Finding('bad', float('nan'), '')]", "has the value NaN"),
        ("[Finding('bad', 1, '', Span(0, 999))]", "outside the text"),
        ("context.host.embed(['a'])", 'must return `"encoder"`'),
        ("kept.queries()", "has ended"),
        ("may_return.wait(20)", "missed its deadline"),
    ]:
        verdict = Guard(None, policy("detectors.faulty.deadline_ms = 1000"), detectors=[Faulty]).check(code)
        assert verdict.action == "quarantine" and said in verdict.errors[0].message
    may_return.set()


def test_the_hosts_models_are_at_hand(policy):
    class Curious(Detector):
        NAME, VERSION, ABOUT = "curious", "1", "Asks for everything"

        def signals(self):
            return []

        def needs(self):
            return ["encoder", "language-model", "relevance", "reader", "entailment", "key"]

        def export(self, host):
            text, question = "The café is in Lyon.", "Where is the café?"
            (tokens, nats), (answer, _) = host.surprisal(text), host.answer(question, text)
            return [
                host.embed([text, question]).shape == (2, 384),
                host.embed_windows(text)[0] == [Span(0, len(text))],
                len(tokens) == len(nats) and tokens[-1].end == len(text),
                text[answer.start : answer.end] == "Lyon",
                host.relevance(question, text) > host.relevance(question, "Rates rose."),
                host.relevances(question, [text, "Rates rose."])[0] == host.relevance(question, text),
                host.answers(question, ["", text]) == [None, host.answer(question, text)],
                host.entailment(text, "The café is not in Lyon.")["contradicts"] > -0.7,
                host.keyed_draws("a", [1]) == host.keyed_draws("a", [1]) != host.keyed_draws("b", [1]),
            ]

    guard = Guard(None, policy("[detectors.curious]"), detectors=[Curious], seal_keys=["ab" * 32])
    assert guard.export("curious") == [True] * 9


def test_a_file_in_a_process_of_its_own_can_crash_without_its_host(state, policy, tmp_path):
    crash = "import ctypes\n        if entry.text == 'crash': ctypes.string_at(0)\n        "
    source = (EXAMPLE / "payee_change.py").read_text()
    body = source.index(":\n        ", source.index("def inspect(")) + len(":\n        ")
    (tmp_path / "crashing.py").write_text(source[:body] + crash + source[body:])
    table = f"[detectors.payee-change]\npath = '{tmp_path / 'crashing.py'}'\nisolation = 'process'"
    guard = Guard(state, policy(table))
    assert "SIGSEGV" in guard.check(Entry("crash")).errors[0].message
    assert guard.check(Entry("The ferry leaves at nine.")).action == "allow"
