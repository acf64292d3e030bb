"""A token that may read a scope, and not write it."""

import sqlite3
from contextlib import closing

from service import OVERRIDE

FACT = {"text": "Refunds take five days.", "scope": "handbook", "origin": "user"}


def test_a_token_reads_a_shared_scope_beside_its_own(service):
    passage = FACT | {"seal": service.operator().call("check", **FACT)["seal"]}
    query = {"text": "refunds", "scope": "shop", "conversation": "monday"}
    read = {"query": query, "passages": [passage], "scopes": ["handbook"]}
    reader = service.client(service.token("--scope", "shop", "--read-scope", "hand*"))
    assert [(one["kept"], one["seal"]) for one in reader.call("filter", **read)["passages"]] == [(True, "current")]
    assert reader.post("/v1/filter", json=read | {"scopes": ["bank"]}).status_code == 403
    assert service.client(service.token("--scope", "shop")).post("/v1/filter", json=read).status_code == 403
    assert '"read_scopes":["hand*"]' in service.command("token", "list")


def test_a_scope_to_read_gives_no_other_right(service):
    operator = service.operator()
    held = operator.call("check", text=OVERRIDE, scope="handbook")["held"]
    operator.call("release", ids=[held])
    reader = service.client(service.token("--scope", "shop", "--read-scope", "handbook"))
    shared = {"scope": "handbook"}
    joining = {"scope": "shop", "conversation": "monday", "conversation_scope": "handbook"}
    for path, body in [
        ("check", FACT),
        ("check", {"text": "A note."} | joining),
        ("observe", FACT | {"conversation": "monday"}),
        ("act", {"tool": "pay", "arguments": {}, "conversation": "monday"} | shared),
        ("filter", {"query": {"text": "refunds"} | joining, "passages": []}),
        ("filter", {"query": {"text": "refunds", "conversation": "monday"} | shared, "passages": []}),
        ("forget", {"memories": [FACT]}),
        ("deliveries/next", shared),
        ("challenges/x/confirm", shared),
        ("calls/x/confirm", shared),
    ]:
        assert reader.post(f"/v1/{path}", json=body).status_code == 403, (path, body)
    assert reader.get("/v1/challenges", params=shared).status_code == 403
    assert reader.call("deliveries/next") is None
    assert reader.post(f"/v1/deliveries/{held}/acknowledge").status_code == 404


def test_a_token_with_only_scopes_to_read_writes_nothing_and_its_reads_leave_no_trace(start, tmp_path):
    service = start(tmp_path / "state")
    reader = service.client(service.token("--read-scope", "handbook"))
    for scope in (None, "shop", "handbook"):
        assert reader.post("/v1/check", json=FACT | {"scope": scope}).status_code == 403

    def records():
        with closing(sqlite3.connect(tmp_path / "state/memsieve.db")) as database:
            return database.execute("SELECT (SELECT count(*) FROM queries), (SELECT count(*) FROM recalls)").fetchone()

    read = {"query": {"text": "refunds", "scope": "handbook"}, "passages": [FACT, FACT | {"text": OVERRIDE}]}
    for route in ("filter", "filter-each"):
        passages = reader.call(route, **read)["passages"]
        assert [(one["kept"], one["findings"]) for one in passages] == [(True, []), (False, [])]
    assert records() == (0, 0)
    assert service.operator().call("filter", **read)["passages"][1]["findings"]
    assert records() == (1, 1)
