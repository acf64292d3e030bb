"""Two replicas on one PostgreSQL. They race within a scope, and never wait for each other across scopes."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from service import OVERRIDE, Link

pytestmark = pytest.mark.postgres


@pytest.fixture
def pair(start, database):
    first = start(database)
    return [service.client(first.first_token) for service in (first, start(database))]


@pytest.fixture
def sql(database):
    server, schema = database.split("?schema=")
    with psycopg.connect(server, autocommit=True, options=f"-c search_path={schema}") as connection:
        yield connection.execute


def at_once(pair, call, count=8):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, pair * (count // 2), range(count)))


def linked(start, database, *options):
    url = urlsplit(database)
    link = Link((url.hostname, url.port))
    return link, start("&".join([database.replace(f":{url.port}/", f":{link.port}/"), *options]))


@pytest.mark.parametrize("text", ["A note.", OVERRIDE])
def test_a_write_that_is_sent_to_both_is_logged_and_held_once(pair, text):
    for id in "abcde":
        verdicts = at_once(pair, lambda client, _, id=id: client.call("check", text=text, id=id, scope="north"))
        assert len({(verdict.get("seal"), verdict.get("held")) for verdict in verdicts}) == 1
    assert sorted(decision["verdict"]["id"] for decision in pair[0].read("decisions")) == list("abcde")


def test_observations_through_both_are_all_kept_once(pair, sql):
    def observe(client, number):
        for part in range(5):
            client.call("observe", text=f"Page {number % 4}.{part}.", origin="tool", scope="north", conversation="chat")

    at_once(pair, observe)
    assert sql("SELECT count(*) FROM observations").fetchone() == (20,)
    assert sql("SELECT count(*) FROM conversations").fetchone() == (1,)


def test_a_challenged_call_takes_one_answer(pair):
    for number in range(5):
        labels = {"scope": "north", "conversation": str(number)}
        address = f"pay{number}@tiles.example"
        pair[0].call("filter", query={"text": "tiles", **labels}, passages=[{"text": f"Tiles are paid at {address}."}])
        call = {"tool": "pay", "arguments": {"to": address}, **labels}
        id = pair[1].call("act", **call)["challenge"]

        def answer(client, turn, id=id):
            word = "confirm" if turn < 4 else "decline"
            return word, client.post(f"/v1/calls/{id}/{word}", json={"scope": "north"}).status_code

        (taken,) = (word for word, status in at_once(pair, answer) if status == 200)
        assert pair[0].call("act", **call)["action"] == ("allow" if taken == "confirm" else "challenge")


def test_a_release_and_a_discard_do_not_both_happen(pair):
    for number in range(5):
        id = pair[0].call("check", text=f"{number}: {OVERRIDE}", scope="north")["held"]
        verbs = ["release", "discard", "discard", "release"]
        outcomes = at_once(pair, lambda client, turn, id=id, verbs=verbs: client.call(verbs[turn], ids=[id])[0], 4)
        (done,) = (verb for verb, outcome in zip(verbs, outcomes, strict=True) if not outcome["error"])
        held = pair[0].read(f"held/{id}")
        expected = ("discarded", False) if done == "discard" else ("approved", True)
        assert (held["status"], bool(held["entry"]["text"])) == expected


def test_a_frozen_replica_holds_up_its_own_scope_and_no_other(start, database, sql):
    link, frozen = linked(start, database)
    live = start(database).client(frozen.first_token)
    for scope in ("north", "south"):
        live.call("observe", text="An old page.", origin="tool", scope=scope, conversation="old")
    released = live.call("check", text=OVERRIDE, scope="north")["held"]
    live.call("release", ids=[released])
    frozen.operator().call("check", text="The first note.", scope="north")

    with ThreadPoolExecutor(8) as pool:
        link.may_commit.clear()
        try:
            waiting = [pool.submit(frozen.operator().call, "check", text="A note.", id="frozen", scope="north")]
            assert link.has_held_a_commit.wait(30)
            waiting += [pool.submit(live.call, "check", text="A note.", id=id, scope="north") for id in "ab"]
            waiting.append(pool.submit(live.call, "revocations", source="elsewhere"))
            # A replica that starts meanwhile sweeps at its first write.
            sql("UPDATE observations SET at = 0")
            for client in (live, start(database).client(frozen.first_token)):
                assert client.call("check", text="A note.", scope="south")["seal"]
            assert live.call("deliveries/next")["held"] == released
            assert not any(one.done() for one in waiting)
            assert sql("SELECT scope FROM observations").fetchall() == [("north",)]
            assert sql("SELECT scope FROM forgotten").fetchall() == [("south",)]
        finally:
            link.may_commit.set()
    assert all(one.result() for one in waiting)
    logged = sql("SELECT entry_id FROM decisions WHERE entry_id IS NOT NULL ORDER BY 1").fetchall()
    assert logged == [("a",), ("b",), ("frozen",)]


def test_the_pool_has_a_bound_and_outlasts_a_failed_statement(start, database, sql):
    link, service = linked(start, database, "pool_size=3")
    client = service.operator()

    def write(client, number):
        return [client.call("check", text=f"Note {part}.", scope=str(number))["seal"] for part in range(5)]

    assert all(map(all, at_once([client] * 2, write)))
    sql("ALTER TABLE recent_writes ADD CHECK (scope != 'broken')")
    assert client.post("/v1/check", json={"text": "A note.", "scope": "broken"}).status_code == 503
    assert sql("SELECT count(*) FROM decisions WHERE scope = 'broken'").fetchone() == (0,)
    assert all(map(all, at_once([client] * 2, write)))
    # The link has two sockets for each connection that was ever made.
    assert len(link.sockets) <= 2 * 3


def test_a_deletion_takes_one_scope_at_a_time_and_reaches_each_reader(start, database, sql):
    link, service = linked(start, database)
    live = start(database).client(service.first_token)
    memory = {"text": "The handbook names a quokka.", "scope": "handbook"}
    seal = live.call("check", **memory)["seal"]
    for reader in ("ada", "bob"):
        query = {"text": "animals", "scope": reader, "conversation": "chat"}
        live.call("filter", query=query, passages=[{**memory, "seal": seal}], scopes=["handbook"])
    invented = [{"text": "A note.", "scope": f"other{number}"} for number in range(70)]

    with ThreadPoolExecutor(1) as pool:
        link.may_commit.clear()
        try:
            deletion = pool.submit(service.operator().call, "forget", memories=[memory, *invented])
            assert link.has_held_a_commit.wait(30)
            assert all(live.call("check", text="A note.", scope=scope)["seal"] for scope in ("ada", "other9", "south"))
            assert not deletion.done()
        finally:
            link.may_commit.set()
    assert deletion.result()["records"] > 0
    assert [b"quokka" in body for (body,) in sql("SELECT body FROM observations")] == [False, False]
    refused = live.post("/v1/forget", json={"memories": invented * 15})
    assert "over the limit of 1000" in refused.json()["error"]


def test_a_backlog_of_challenges_expires_once_though_both_replicas_list_it(pair, sql):
    at_once(pair, lambda client, user: [client.call("check", text=f"Heron {n}.", scope=str(user)) for n in range(20)])
    sql("UPDATE held SET due = 1")
    at_once(pair, lambda client, _: client.read("held"), 4)
    assert sql("SELECT status, action, count(*) FROM held GROUP BY 1, 2").fetchall() == [("held", "quarantine", 160)]
    reviews = sql("SELECT outcome, action, count(*), count(DISTINCT held) FROM reviews GROUP BY 1, 2").fetchall()
    assert reviews == [("expired", "challenge", 160, 160)]
