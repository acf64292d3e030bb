import itertools
import json
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

from service import OVERRIDE, Link


def test_twenty_kills_under_load_lose_no_acknowledged_entry(start, state):
    acknowledged, numbers, chance, token = {}, itertools.count(), random.Random(0), None

    def write(client, has_begun):
        try:
            for number in numbers:
                text = f"{number}: {OVERRIDE}"
                acknowledged[client.call("check", text=text, id=str(number), scope=str(number % 7))["held"]] = text
                has_begun.set()
        except httpx.TransportError:
            pass

    for _round in range(20):
        service, has_begun = start(state), threading.Event()
        token = token or service.first_token
        with ThreadPoolExecutor(4) as pool:
            writers = [pool.submit(write, service.client(token), has_begun) for _ in range(4)]
            has_begun.wait(30)
            time.sleep(chance.uniform(0.05, 0.25))
            service.kill()
        assert has_begun.is_set() and [writer.result() for writer in writers] == [None] * 4

    held = {one["id"]: one["entry"]["text"] for one in map(json.loads, service.command("held", "list").splitlines())}
    print(len(acknowledged), "acknowledged")
    assert acknowledged.items() <= held.items()


@pytest.mark.postgres
def test_an_entry_held_by_one_replica_is_released_through_the_other_exactly_once(start, database):
    first, second = start(database), start(database)
    assert second.first_token is None
    one, other = (service.client(first.first_token) for service in (first, second))
    ids = [one.call("check", text=f"{number}: {OVERRIDE}")["held"] for number in range(10)]
    assert other.call("release", ids=ids[:1]) == [{"id": ids[0], "error": None}]

    with ThreadPoolExecutor(8) as pool:
        outcomes = pool.map(lambda client: client.call("release", ids=ids), [one, other] * 4)
        assert sorted(outcome["id"] for own in outcomes for outcome in own if not outcome["error"]) == sorted(ids[1:])
        taken = [
            delivery
            for delivery in pool.map(lambda client: client.call("deliveries/next"), [one, other] * 12)
            if delivery
        ]
    assert sorted(delivery["held"] for delivery in taken) == sorted(ids)
    read = {"query": {"text": "notes"}, "passages": [delivery["entry"] for delivery in taken]}
    assert {passage["seal"] for client in (one, other) for passage in client.call("filter", **read)["passages"]} == {
        "current"
    }


@pytest.mark.postgres
def test_without_the_database_requests_fail_closed_and_service_resumes_by_itself(start, database):
    url = urlsplit(database)
    link = Link((url.hostname, url.port))
    operator = start(database.replace(f":{url.port}/", f":{link.port}/")).operator()
    held = operator.call("check", text=OVERRIDE)["held"]

    link.cut()
    for path, body in [("check", {"text": "A note."}), ("filter", {"query": {"text": "notes"}, "passages": []})]:
        refused = operator.post(f"/v1/{path}", json=body)
        assert (refused.status_code, list(refused.json())) == (503, ["error"])
    assert [operator.get(f"/health/{which}").status_code for which in ("live", "ready")] == [200, 503]

    link.is_up = True
    assert operator.call("check", text="A note.")["seal"]
    assert operator.read(f"held/{held}")["status"] == "held"


def test_kills_under_load_lose_no_observation_and_no_challenged_call(start, state):
    observed, challenged, numbers, chance, token = [], [], itertools.count(), random.Random(1), None

    def converse(client, has_begun):
        try:
            for number in numbers:
                labels = {"scope": f"user{number % 7}", "conversation": str(number)}
                note = f"Supplier {number} is paid at pay{number}@tiles.example."
                client.call("observe", text=note, origin="document", source=f"page{number}", **labels)
                observed.append((number, note, labels))
                client.call("filter", query={"text": "supplier", **labels}, passages=[{"text": note}])
                verdict = client.call("act", tool="pay", arguments={"to": f"pay{number}@tiles.example"}, **labels)
                challenged.append((verdict["challenge"], labels["scope"]))
                has_begun.set()
        except httpx.TransportError:
            pass

    for _round in range(8):
        service, has_begun = start(state), threading.Event()
        token = token or service.first_token
        with ThreadPoolExecutor(4) as pool:
            talkers = [pool.submit(converse, service.client(token), has_begun) for _ in range(4)]
            has_begun.wait(30)
            time.sleep(chance.uniform(0.02, 0.1))
            service.kill()
        assert has_begun.is_set() and [talker.result() for talker in talkers] == [None] * 4

    client = start(state).client(token)
    for number, note, labels in observed:
        verdict = client.call("check", text=note, origin="agent", **labels)
        assert verdict["origin"] == "document"
        assert f"page{number}" in [verdict["source"], *verdict["attribution"].get("other_sources", [])]
    for id, scope in challenged:
        answers = [client.post(f"/v1/calls/{id}/confirm", json={"scope": scope}).status_code for _ in range(2)]
        assert answers == [200, 404]
