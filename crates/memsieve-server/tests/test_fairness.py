"""One token floods, and the others are answered while the flood is held open."""

import json
import resource
import select
import sqlite3
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, suppress
from itertools import islice
from urllib.parse import parse_qs, urlsplit

import psycopg
import pytest

from service import OVERRIDE

NOTE = json.dumps({"text": "A note.", "scope": "flood-1"}).encode()


@pytest.fixture
def keep():
    """Keeps a connection open until the test ends."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
    with ExitStack() as stack:
        yield stack.enter_context


def refusal(response):
    assert list(response.json()) == ["error"]
    return response.status_code, response.headers["retry-after"]


def status_on(connection):
    return int(connection.recv(4096).split()[1])


def assert_all_others_are_served(service, tenant, monitor):
    assert service.client(tenant).call("check", text="A note.", scope="shop")["seal"]
    assert service.client(tenant).call("check", text=OVERRIDE, scope="shop")["held"]
    assert service.operator().read("held", scope="shop")["entries"]
    assert "memsieve_held_entries" in service.client(monitor).get("/metrics").text
    stranger = service.client(None)
    assert [stranger.get(f"/health/{which}").status_code for which in ("live", "ready")] == [200, 200]
    assert "<html" in stranger.get("/").text


def test_slow_bodies_stopped_writes_and_idle_connections_starve_nobody(start, state, keep):
    service = start(state, "--max-held", "5", "--queue", "4", open_files=1024)
    flooder, tenant = service.token("--scope", "flood-*"), service.token("--scope", "shop")
    monitor = service.token("--role", "monitor")
    stopped = [
        service.client(flooder).post("/v1/check", json={"text": OVERRIDE, "scope": f"flood-{n}"}) for n in range(8)
    ]
    assert [refusal(response) for response in stopped[5:]] == [(429, "60")] * 3

    slow = [service.begin_write(flooder, len(NOTE)) for _ in range(300)]
    assert [status for _, status in slow] == [100] * 256 + [429] * 44
    assert refusal(service.client(flooder).post("/v1/check", content=NOTE)) == (429, "1")
    for connection, _ in slow:
        keep(connection)
    idle = [keep(service.connect()) for _ in range(1000)]
    for connection in idle[-100:]:
        connection.sendall(b"GET /health/live HTTP/1.1\r\nHo")

    assert_all_others_are_served(service, tenant, monitor)
    # The oldest of the idle connections gave way. The newest did not, nor did the oldest of those with a token.
    assert idle[0].recv(1) == b""
    idle[-1].sendall(b"st: x\r\n\r\n")
    assert status_on(idle[-1]) == 200
    oldest, _ = slow[0]
    oldest.sendall(NOTE)
    assert status_on(oldest) == 200
    held = service.operator().read("held", scope="flood-*")["entries"]
    assert [entry["id"] for entry in held] == [response.json()["held"] for response in stopped[:5]]
    assert "cannot accept" not in service.said


def test_slow_bodies_of_several_tokens_give_way_when_they_have_all_the_connections(start, tmp_path, keep):
    service = start(tmp_path / "state", open_files=256)
    tenant, monitor = service.token("--scope", "shop"), service.token("--role", "monitor")
    for flooder in [service.token(), service.token()]:
        for _ in range(150):
            connection, status = service.begin_write(flooder, len(NOTE))
            assert keep(connection) and status == 100
    assert_all_others_are_served(service, tenant, monitor)


def test_a_tokens_unfinished_bodies_get_half_of_the_memory(start, tmp_path, keep):
    service = start(tmp_path / "state")
    flooder = service.token()
    slow = [keep(service.begin_write(flooder, 8 << 20)[0]) for _ in range(18)]
    for connection in slow:
        # The service hangs up on a body that it refuses.
        with suppress(ConnectionError):
            connection.sendall(b" " * ((8 << 20) - 1))
    refused, _, _ = select.select(slow, [], [], 20)
    assert refused and status_on(refused[0]) == 429
    long_body = NOTE + b" " * (1 << 20)
    assert service.client(service.token()).post("/v1/check", content=long_body).status_code == 200


def test_a_full_held_queue_stops_neither_honest_writes_nor_retries_nor_other_tokens(start, state):
    service = start(state, "--max-held", "1")
    full, other = (service.client(service.token()) for _ in range(2))
    first = full.call("check", text=OVERRIDE, id="1")
    assert refusal(full.post("/v1/check", json={"text": OVERRIDE, "id": "2"})) == (429, "60")
    assert full.call("check", text=OVERRIDE, id="1")["held"] == first["held"]
    assert full.call("check", text="A note.")["seal"]
    assert other.call("check", text=OVERRIDE, id="3")["held"]
    assert "memsieve_unheld_writes_total 1" in service.operator().get("/metrics").text

    service.operator().call("discard", ids=[first["held"]])
    assert full.call("check", text=OVERRIDE, id="2")["held"]


def test_a_write_that_a_full_queue_refuses_still_joins_its_scopes_history(start, tmp_path):
    operator = start(tmp_path / "state", "--max-held", "1").operator()
    assert [operator.post("/v1/check", json={"text": OVERRIDE, "id": id}).status_code for id in "12"] == [200, 429]
    with closing(sqlite3.connect(tmp_path / "state/memsieve.db")) as database:
        assert database.execute("SELECT count(*) FROM recent_writes").fetchone() == (2,)


def test_challenges_are_listed_and_counted_without_moving_other_scopes_overdue_ones(start, tmp_path):
    service = start(tmp_path / "state")
    agent = service.client(service.token())
    # These scopes differ only past the part that the index has.
    north, south = "x" * 300 + "north", "x" * 300 + "south"
    late, timely, other = (
        agent.call("check", text="A heron.", id=str(id), scope=scope, origin="user")["held"]
        for id, scope in enumerate([north, north, south])
    )
    with closing(sqlite3.connect(tmp_path / "state/memsieve.db")) as database:
        with database:
            database.execute("UPDATE held SET due = 1 WHERE id = ?", [late])
        assert [challenge["held"] for challenge in agent.read("challenges", scope=north)] == [timely]
        agent.call(f"challenges/{other}/confirm", scope=south)
        metrics = service.operator().get("/metrics").text.splitlines()
        assert {f'memsieve_held_entries{{status="{status}"}} 1' for status in ("held", "challenged")} <= {*metrics}
        assert database.execute("SELECT status FROM held WHERE id = ?", [late]).fetchone() == ("challenged",)
    assert agent.post(f"/v1/challenges/{late}/confirm", json={"scope": north}).status_code == 409


@pytest.fixture
def locked_scope(database):
    """Has the turn of the scope `stuck`, as a replica would that froze in a write. Calling the result frees it."""
    url = urlsplit(database)
    with psycopg.connect(url._replace(query="").geturl()) as connection:

        def lock():
            connection.execute(f"SET search_path = {parse_qs(url.query)['schema'][0]}")
            connection.execute("SELECT pg_advisory_xact_lock(lock_of_scope('stuck'))")
            return connection.rollback

        yield lock


def write_to_stuck_scope(pool, client, count):
    return [pool.submit(client.post, "/v1/check", json={"text": "A note.", "scope": "stuck"}) for _ in range(count)]


@pytest.mark.postgres
def test_writes_that_wait_for_one_scope_leave_room_for_the_tokens_other_scopes(start, database, locked_scope):
    service = start(database)
    agent = service.client(service.token())
    free = locked_scope()
    with ThreadPoolExecutor(70) as pool:
        writes = write_to_stuck_scope(pool, agent, 70)
        assert [refusal(write.result()) for write in islice(as_completed(writes), 6)] == [(429, "1")] * 6
        assert agent.call("check", text="A note.", scope="other")["seal"]
        assert sum(write.done() for write in writes) == 6
        free()
    assert [write.result().status_code for write in writes].count(200) == 64


@pytest.mark.postgres
def test_a_replica_with_no_free_place_is_not_ready_and_still_serves_its_operator(start, database, locked_scope):
    service = start(database, "--queue", "1")
    agent, other = (service.client(service.token()) for _ in range(2))
    operator = service.operator()
    free = locked_scope()
    with ThreadPoolExecutor(2) as pool:
        writes = write_to_stuck_scope(pool, agent, 2)
        assert refusal(next(as_completed(writes)).result()) == (429, "1")
        assert refusal(other.post("/v1/check", json={"text": "A note."})) == (503, "1")
        paths = ["/health/ready", "/health/live", "/metrics", "/v1/held"]
        assert [operator.get(path).status_code for path in paths] == [503, 200, 200, 200]
        free()
    assert operator.get("/health/ready").status_code == 200


def test_a_block_that_a_full_queue_refuses_puts_its_source_under_scrutiny(start, state):
    service = start(state, "--max-held", "1")
    client = service.client(service.token())
    client.call("check", text=OVERRIDE)
    for _retry in range(2):
        assert client.post("/v1/check", json={"text": "A viper.", "id": "1", "source": "site"}).status_code == 429
    assert client.call("check", text="A note.", source="site")["is_scrutinised"]
    assert [write["id"] for write in service.operator().read("look-back", source="site")] == [None]
    assert [one["verdict"].get("held") for one in service.operator().read("decisions", source="site")] == [None] * 3
