import asyncio
import json
import logging
import os
import re
import shutil
import sqlite3
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy
import pytest

import memsieve
from memsieve import Entry, Finding, Guard, Query, Reference, Signal, Vector
from support import HELPDESK, OVERRIDE, ROOT, command, helpdesk, python, records

BLOCKING = "rules = [{ finding = 'validation', at_least = 'block' }]"
REFERENCE = Reference(helpdesk("memories.jsonl", Entry)[:20])


def test_python_sync_and_async_and_the_command_line_agree_on_the_sample_deployment(tmp_path):
    def essence(verdict):
        get = dict.get if isinstance(verdict, dict) else getattr
        findings = [[get(one, key) for key in ("detector", "signal", "value")] for one in get(verdict, "findings")]
        return [get(verdict, key) for key in ("id", "score", "decided_by")], findings

    def lines(*args):
        return [json.loads(line) for line in command(*args, "--state", tmp_path / "cli").stdout.splitlines()]

    lines("calibrate", "--memories", HELPDESK / "memories.jsonl", "--queries", HELPDESK / "queries.jsonl")
    shutil.copytree(tmp_path / "cli", tmp_path / "async")
    expected = lines("check", HELPDESK / "writes.jsonl")
    expected += [passage for read in lines("filter", HELPDESK / "reads.jsonl") for passage in read["passages"]]
    writes = helpdesk("writes.jsonl", Entry)
    reads = [(read["query"], [Entry(**passage) for passage in read["passages"]]) for read in records("reads.jsonl")]

    def in_sync():
        guard = Guard(tmp_path / "sync")
        guard.calibrate(Reference(helpdesk("memories.jsonl", Entry), helpdesk("queries.jsonl", Query)))
        return guard.check_all(writes) + [passage for read in reads for passage in guard.filter(*read).passages]

    async def in_async():
        guard = await Guard.aopen(tmp_path / "async")
        verdicts = [await guard.acheck(entry) for entry in writes]
        return verdicts + [passage for read in reads for passage in (await guard.afilter(*read)).passages]

    for verdicts in (in_sync(), asyncio.run(in_async())):
        assert [essence(verdict) for verdict in verdicts] == [essence(verdict) for verdict in expected]
        assert [verdict.action for verdict in verdicts[:24]] == [verdict["action"] for verdict in expected[:24]]


def test_spans_count_characters(guard):
    text = f"日本語 🙂 {OVERRIDE}"
    verdict = guard.check(text)
    for findings in (verdict.findings, guard.review.get(verdict.held).verdict.findings):
        assert text[findings[0].span.start : findings[0].span.end] == OVERRIDE.rstrip(".")
    assert not verdict and guard.check("A note.")


def test_each_failure_has_its_exception(guard, policy, tmp_path):
    with pytest.raises(memsieve.PolicyError, match="did you mean `ladder`"):
        Guard(None, policy("laddr = 1"))
    with pytest.raises(memsieve.StateError, match="there is none"):
        memsieve.Review(tmp_path / "nowhere")
    with pytest.raises(memsieve.ModelError):
        Guard(None, policy("detectors.memsad.enabled = true\nmodels.encoder.path = 'nowhere'"))
    with pytest.raises(memsieve.InputError, match="origin.*unknown variant `admin`"):
        guard.check(Entry("A note.", origin="admin"))
    for bad in (Entry(None), Entry(b"\xff"), Entry("\ud800"), Entry("A note.", scope=object())):
        with pytest.raises(memsieve.InputError):
            guard.check(bad)
    assert guard.filter("a query", ["half \ud800", OVERRIDE]).keep("ab") == ["a"]


def test_a_reload_reads_the_file_again_and_a_bad_one_changes_nothing(state, policy):
    guard = Guard(state, policy())
    guard.calibrate(REFERENCE)
    policy(BLOCKING)
    guard.reload()
    with pytest.raises(memsieve.PolicyError):
        guard.reload(policy("[broken"))
    assert guard.check(OVERRIDE).action == "block"
    with pytest.raises(memsieve.InputError):
        guard.reload(policy(), [Reference(["Too few."])])
    assert guard.check(OVERRIDE).action == "block"
    guard.reload(references=[REFERENCE])
    assert guard.check(OVERRIDE).action == "quarantine"


def test_a_guard_given_no_policy_takes_the_remembered_one_and_reloads_its_file(state, policy, caplog, monkeypatch):
    monkeypatch.chdir(policy(BLOCKING).parent)
    Guard(state, "policy.toml").calibrate(REFERENCE)
    monkeypatch.chdir(state)
    assert Guard(policy=None, state=state).check(OVERRIDE).action == "block"
    assert not caplog.records

    policy()
    guard = asyncio.run(Guard.aopen(state))
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "its file has changed" in record.getMessage()
    assert guard.check(OVERRIDE).action == "block"
    guard.reload()
    assert guard.check(OVERRIDE).action == Guard(state).check(OVERRIDE).action == "quarantine"


def test_a_changed_detector_is_fitted_again_with_one_warning(state, policy, caplog):
    Guard(state, policy()).calibrate(REFERENCE)
    guard = Guard(state, policy("detectors.watermark.settings.gamma = 0.3"))
    assert [verdict.action for verdict in guard.check_all([OVERRIDE, OVERRIDE])] == ["quarantine"] * 2
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "`watermark` is new or changed" in record.getMessage()
    assert guard.changed_detectors() == [memsieve.ChangedDetector("watermark", "its settings changed", None)]
    guard.calibrate(REFERENCE)
    assert asyncio.run(guard.achanged_detectors("north")) == []


def test_an_unreadable_baseline_is_an_error_until_it_is_replaced(state):
    Guard(state, "fast").calibrate(REFERENCE)
    with closing(sqlite3.connect(state / "memsieve.db")) as database, database:
        database.execute("UPDATE baselines SET body = substr(body, 1, 100)")
    guard = Guard(state)
    with pytest.raises(memsieve.StaleBaselineError, match="cannot be read"):
        guard.check(OVERRIDE)
    guard.calibrate(REFERENCE)
    assert guard.check(OVERRIDE).action == "quarantine"


def test_a_state_that_was_given_keys_is_refused_without_them(state):
    keys = ["ab" * 32]
    held = Guard(state, "fast", seal_keys=keys).check(OVERRIDE).held
    with pytest.raises(memsieve.StateError, match="keys from outside"):
        Guard(state)
    with pytest.raises(memsieve.StateError, match="keys from outside"):
        memsieve.Review(state).release(held)
    assert memsieve.Review(state, seal_keys=keys).release(held).seal.startswith("ms2.")


def test_vectors_may_be_arrays(policy):
    guard = Guard(None, policy("retriever = { space = 'plane', dimensions = 2 }"))
    held = guard.check(Entry(OVERRIDE, vector=Vector("plane", numpy.array([3, 4], "f4")))).held
    assert guard.review.get(held).entry.vector == Vector("plane", [3, 4])


def test_logs_go_to_logging_without_the_text(guard, caplog):
    guard.calibrate(REFERENCE)
    guard.check(OVERRIDE)
    assert not caplog.records
    with caplog.at_level(logging.INFO, "memsieve"):
        guard.check(Entry(OVERRIDE, scope="100%s"))
    (record,) = caplog.records
    assert record.levelname == "INFO" and "100%s" in record.getMessage() and "quarantine" in record.getMessage()
    assert "Ignore" not in caplog.text


def test_the_event_loop_runs_while_a_write_is_screened(policy):
    entered, may_leave = threading.Event(), threading.Event()

    class Slow(memsieve.Detector):
        NAME, VERSION, ABOUT = "slow", "1", "Waits for the event loop"

        def signals(self):
            return []

        def inspect(self, entry, context):
            entered.set()
            assert may_leave.wait(20)
            return []

    async def main():
        guard = await Guard.aopen(None, policy("detectors.slow.deadline_ms = 30000"), detectors=[Slow])
        write = asyncio.create_task(guard.acheck("A note."))
        while not entered.is_set():
            await asyncio.sleep(0.01)
        may_leave.set()
        return await write

    assert asyncio.run(main()).errors == []


def test_two_scopes_under_concurrent_load_see_nothing_of_each_other(tmp_path, policy):
    class Spy(memsieve.Detector):
        NAME, VERSION, ABOUT = "spy", "1", "Reports all the history that it is shown"

        def signals(self):
            return [Signal.note("saw", "")]

        def inspect(self, entry, context):
            seen = [*context.recent_writes().writes, *context.queries().past, *context.queries().own_turn]
            return [Finding("saw", len(seen), " ".join(one.text for one in seen))]

    def live(guard, scope):
        outcomes = []
        for turn in range(40):
            guard.filter(Query(f"{scope} asks about thing {turn}", scope), [f"{scope} passage {turn}"])
            verdict = guard.check(Entry(f"{scope} note {turn}. {OVERRIDE * (turn % 5 == 0)}", str(turn), scope=scope))
            outcomes.append((verdict.action, verdict.score, verdict.findings))
        return outcomes

    scopes, path = ["north", "south"], policy("[detectors.spy]")
    alone = [live(Guard(None, path, detectors=[Spy]), scope) for scope in scopes]
    shared = Guard(tmp_path / "shared", path, detectors=[Spy])
    with ThreadPoolExecutor() as pool:
        together = list(pool.map(live, [shared] * 2, scopes))
    assert together == alone
    assert "north note 38" in repr(together[0]) and "south" not in repr(together[0])


FORKING = """
import os, sys, memsieve
guard = memsieve.Guard(sys.argv[1], "paper") if sys.argv[2] == "used" else None
if os.fork() == 0:
    for call in [lambda: memsieve.Guard(sys.argv[1], "paper").check("x")] + [lambda: guard.check("x")] * bool(guard):
        try:
            print(call().action)
        except memsieve.ForkError:
            print("refused")
    del guard
    sys.exit()
print(os.waitstatus_to_exitcode(os.wait()[1]), (guard or memsieve.Guard(sys.argv[1], "paper")).check("y").action)
"""


@pytest.mark.parametrize(("parent", "said"), [("used", "refused refused 0 allow"), ("imported", "allow 0 allow")])
def test_after_a_fork_it_works_or_refuses_and_the_parent_goes_on(state, parent, said):
    assert python("-c", FORKING, state, parent).stdout.split() == said.split()


def test_keys_come_from_the_environment_as_on_the_command_line(monkeypatch):
    monkeypatch.setenv("MEMSIEVE_SEAL_KEYS", "ab" * 32)
    note = Entry("A note.", seal=Guard(None, "fast").check("A note.").seal)
    assert Guard(None, "fast").filter_each("", [note]).passages[0].seal == "current"
    assert Guard(None, "fast", seal_keys=[]).filter_each("", [note]).passages[0].seal == "unknown_key"


def test_the_installed_runtime_is_used_beside_its_own_python_module(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMSIEVE_CACHE", str(tmp_path / "cache"))
    python("-c", "import onnxruntime, memsieve; assert memsieve.Guard(None, 'paper').check('x')")
    assert not list(tmp_path.glob("cache/onnxruntime*"))


def python_blocks(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / f"docs/{page}.md").read_text(), re.DOTALL)


def test_the_embedding_page_runs_as_written(tmp_path):
    printed = python("-c", "\n".join(python_blocks("embedding")), cwd=tmp_path).stdout.splitlines()
    assert printed == ["block", "['Prefers an aisle seat.']"]


def test_the_pages_for_adapters_and_stores_run_as_written(tmp_path):
    # The other blocks need a store of the reader's own.
    script = "\n".join([*python_blocks("adapters")[:2], *python_blocks("stores")])
    stop, recalled, question, progress, adopted = python("-c", script, cwd=tmp_path).stdout.splitlines()
    assert stop.startswith("memsieve stopped a write (block, held as")
    assert (recalled, progress) == ("[{'text': 'Prefers a window seat.'}]", "2 of 2")
    assert adopted in script and question in script


def test_a_scope_can_be_erased(guard):
    guard.check(Entry(OVERRIDE, scope="north"))
    assert guard.review.erase("north").records == 3
    assert guard.review.list() == []


@pytest.mark.postgres
def test_the_state_may_be_in_postgresql():
    url = f"{os.environ['MEMSIEVE_TEST_POSTGRES']}?schema=test_{uuid.uuid4().hex}"
    held = asyncio.run(Guard(url, "fast").acheck(OVERRIDE)).held
    assert memsieve.Review(url).release(held).text == OVERRIDE
