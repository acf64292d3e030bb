import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from service import OVERRIDE, POLICY, ROOT, Site

AGENT_ROUTES = (
    "/v1/check",
    "/v1/filter",
    "/v1/filter-each",
    "/v1/observe",
    "/v1/act",
    "/v1/calls",
    "/v1/challenges",
    "/v1/deliveries",
    "/v1/forget",
    "/openapi.json",
)
MEMORIES = [json.loads(line) for line in (ROOT / "examples/helpdesk/memories.jsonl").read_text().splitlines()[:30]]


def test_no_route_but_health_answers_without_the_right_token(service):
    paths = service.operator().get("/openapi.json").json()["paths"]
    routes = [(method, path.replace("{id}", "x")) for path, methods in paths.items() for method in methods]
    routes += [("get", "/openapi.json")]
    ended = service.token()
    service.command(
        "token",
        "revoke",
        json.loads(next(line for line in service.command("token", "list").splitlines() if "agent" in line))["id"],
    )

    def statuses(token, routes=routes):
        client = service.client(token)
        return {(method, path): client.request(method, path).status_code for method, path in routes}

    for token in (None, "mst_wrong", ended):
        answered = statuses(token, [*routes, ("get", "/"), ("get", "/nowhere"), ("options", "/v1/check")])
        assert {path for (_, path), status in answered.items() if status != 401} == {"/health/live", "/health/ready"}
    for role, own in [("agent", AGENT_ROUTES), ("monitor", ("/metrics", "/openapi.json"))]:
        for (_, path), status in statuses(service.token("--role", role)).items():
            is_own = any(path == route or path.startswith(f"{route}/") for route in (*own, "/health"))
            assert (status != 403) == is_own, (role, path)
    assert len(routes) > 20


def test_an_agents_token_is_bound_to_its_scopes_and_origin(service):
    agent = service.client(service.token("--scope", "acme-*", "--max-origin", "tool"))
    assert agent.call("check", text="A note.", scope="acme-1", origin="tool")["seal"]
    own = {"text": "notes", "scope": "acme-1"}
    for path, body in [
        ("check", {"text": "x"}),
        ("check", {"text": "x", "scope": "other"}),
        ("check", {"text": "x", "scope": "acme-1", "origin": "user"}),
        ("filter", {"query": {"text": "notes", "scope": "other"}, "passages": []}),
        ("filter", {"query": own, "passages": [], "scopes": ["other"]}),
        ("filter-each", {"query": own, "passages": [{"text": "x", "origin": "user"}]}),
        ("challenges/x/confirm", {"scope": "acme-1"}),
        ("deliveries/next", {"scope": "other"}),
    ]:
        assert agent.post(f"/v1/{path}", json=body).status_code == 403, body
    assert (
        service.client(service.token()).post("/v1/check", json={"text": "x", "origin": "operator"}).status_code == 403
    )
    with pytest.raises(subprocess.CalledProcessError):
        service.token("--max-origin", "operator")


def test_a_write_is_held_released_delivered_and_read(service):
    operator, (north, south) = (
        service.operator(),
        (service.client(service.token("--scope", s)) for s in ("north", "south")),
    )
    assert operator.call("calibrate", memories=MEMORIES)["entries"] == 30
    held = north.call("check", text=OVERRIDE, id="7", scope="north", source="site")["held"]
    assert [entry["id"] for entry in operator.read("held", scope="north", source="site")["entries"]] == [held]
    assert operator.read("held", action="challenge")["entries"] == []
    assert north.post(f"/v1/challenges/{held}/confirm", json={"scope": "north"}).status_code == 409

    assert [bool(outcome["error"]) for outcome in operator.call("release", ids=[held, held, "x"])] == [
        False,
        True,
        True,
    ]
    assert south.call("deliveries/next") is None
    assert south.post(f"/v1/deliveries/{held}/acknowledge").status_code == 404
    entry = north.call("deliveries/next")["entry"]
    north.call(f"deliveries/{held}/acknowledge")
    read = {"query": {"text": "notes", "scope": "north"}, "passages": [entry, {"text": OVERRIDE + "!"}]}
    assert [passage["kept"] for passage in north.call("filter", **read)["passages"]] == [True, False]

    assert [write["id"] for write in operator.call("revocations", source="site")["delete"]] == ["7"]
    assert not north.call("filter", **read)["passages"][0]["kept"]
    operator.call("erase", scope="north")
    assert operator.read("decisions") == []


def test_an_agent_forgets_memories_of_its_own_scopes_only(service):
    north = service.client(service.token("--scope", "north"))
    memory = {"id": "7", "scope": "north", "text": "The gate code is 4417."}
    seal = north.call("check", **memory)["seal"]

    for options in (["--scope", "south"], ["--max-origin", "tool"]):
        other = service.client(service.token(*options))
        assert other.post("/v1/forget", json={"memories": [memory]}).status_code == 403
    assert north.post("/v1/forget", json={"memories": [memory, memory | {"scope": "south"}]}).status_code == 403
    assert north.call("forget", memories=[memory | {"seal": seal}]) == {"records": 2, "is_in_baseline": False}
    assert service.operator().read("look-back", scope="north") == []


def test_a_challenge_is_listed_without_its_text_and_confirmed(service):
    agent = service.client(service.token())
    held = agent.call("check", text="A heron.", scope="north", origin="user")["held"]
    assert agent.read("challenges", scope="north") == [
        {"held": held, "id": None, "question": "Should I remember that?"}
    ]
    assert agent.read("challenges") == []
    agent.call(f"challenges/{held}/confirm", scope="north")
    assert agent.call("deliveries/next")["entry"]["text"] == "A heron."


def test_a_star_in_a_scopes_name_lists_no_other_scopes_challenges(service):
    agent = service.client(service.token())
    scopes = ["north", "nor*", "*"]
    held = [agent.call("check", text="A heron.", scope=scope, origin="user")["held"] for scope in scopes]
    for scope, own in zip(scopes, held, strict=True):
        assert [challenge["held"] for challenge in agent.read("challenges", scope=scope)] == [own]
    assert agent.post(f"/v1/challenges/{held[0]}/confirm", json={"scope": "*"}).status_code == 404


def test_held_entries_are_counted_and_their_reviews_name_the_token(service):
    operator = service.client(service.token("--role", "operator"))
    ids = [operator.call("check", text=f"{n}. {OVERRIDE}", source=f"site/{n}")["held"] for n in range(3)]
    queue = operator.read("held", source="site/*", order="newest-first", limit=1)
    [newest] = queue["entries"]
    assert (newest["id"], queue["matching"]) == (ids[2], {"count": 3, "last_arrival": newest["arrival"]})
    assert operator.read("held-labels", after=ids[1]) == [
        {"id": ids[2], "arrival": newest["arrival"], "source": "site/2"}
    ]

    outcomes = operator.call("release", ids=ids[1:], arrivals=dict.fromkeys(ids[1:], newest["arrival"]))
    assert [bool(outcome["error"]) for outcome in outcomes] == [True, False]
    [released] = operator.read("held", status="approved,released")["entries"]
    assert released["reviews"] == operator.read("reviews", source="site/2")
    assert released["reviews"][0]["reviewer"] == operator.read("reviewer")["name"]
    assert released["reviews"][0]["reviewer"].startswith("test (token ")
    assert operator.get("/v1/held", params={"status": "held,lost"}).status_code == 400


def test_a_revocation_takes_a_pattern_and_lists_what_it_covers(start, tmp_path):
    operator = start(tmp_path / "state").operator()
    for id, source in [("1", "site/a"), ("2", "site/b"), ("3", "elsewhere"), ("2", "elsewhere")]:
        operator.call("check", text=f"A note from {source}.", id=id, source=source)
    # The writer's clock was five minutes ahead.
    with closing(sqlite3.connect(tmp_path / "state/memsieve.db")) as database, database:
        database.execute("UPDATE decisions SET at = at + 300")
    assert [write["id"] for write in operator.call("revocations", source="site/*")["delete"]] == ["1"]


def test_metrics_count_verdicts_detectors_and_drift(service):
    operator = service.operator()
    operator.call("calibrate", memories=MEMORIES)
    operator.call("check", text="A viper.")
    lines = service.client(service.token("--role", "monitor")).get("/metrics").text.splitlines()
    samples = {name: float(value) for name, value in (line.split() for line in lines if not line.startswith("#"))}
    assert samples['memsieve_verdicts_total{action="block"}'] == samples['memsieve_held_entries{status="held"}'] == 1
    assert samples['memsieve_detector_seconds_total{detector="validation"}'] > 0
    assert (samples['memsieve_detector_failures_total{detector="echo"}'], samples["memsieve_drift"]) == (0, 1)
    for zero in ['calls_total{action="allow"}', 'call_answers_total{answer="declined"}', "lost_alerts_total"]:
        assert samples[f"memsieve_{zero}"] == 0
    assert samples['memsieve_responses_total{status="200"}'] == 2

    of_checks = 'route="/v1/check",status="200"'
    assert samples[f"memsieve_request_duration_seconds_count{{{of_checks}}}"] == 1
    buckets = [count for name, count in samples.items() if "duration_seconds_bucket" in name and of_checks in name]
    assert len(buckets) == 15 and buckets == sorted(buckets) and buckets[-1] == 1
    assert samples["memsieve_worker_wait_seconds_count"] == 3


def test_a_block_reaches_the_webhook_with_a_look_back_and_no_text(start, tmp_path):
    with Site(refusals=1) as site:
        operator = start(tmp_path / "state", "--webhook", site.url).operator()
        for id, text in enumerate(["A note.", OVERRIDE, "A viper."]):
            operator.call("check", text=text, id=str(id), source="site")
        alert = site.posted.get(timeout=30)
    assert (alert["id"], [write["id"] for write in alert["admitted"]]) == ("2", ["0"])
    assert "A viper" not in json.dumps(alert)


def test_the_webhook_and_the_queues_list_mask_a_password(start, tmp_path):
    password = "Tulip" + str(7 * 631)
    source = f"https://ann:{password}@site.example"
    with Site() as site:
        operator = start(tmp_path / "state", "--webhook", site.url).operator()
        for text in ["A note.", f"A viper. The password is {password}."]:
            verdict = operator.call("check", text=text, source=source)
        alert = site.posted.get(timeout=30)
    assert {alert["source"], alert["admitted"][0]["source"]} == {"https://ann:*********@site.example"}
    assert operator.read("held")["entries"][0]["entry"]["text"] == "A viper. The password is *********."
    assert password in operator.read(f"held/{verdict['held']}")["entry"]["text"]


def test_a_star_in_a_sources_name_brings_no_other_sources_writes_to_the_webhook(start, tmp_path):
    with Site() as site:
        operator = start(tmp_path / "state", "--webhook", site.url).operator()
        for id, (text, source) in enumerate([("A note.", "*"), ("Another.", "site"), ("A viper.", "*")]):
            operator.call("check", text=text, id=str(id), source=source)
        alert = site.posted.get(timeout=30)
    assert [write["id"] for write in alert["admitted"]] == ["0"]


def test_a_restart_keeps_the_policy_and_a_reload_reads_its_file(start, state, policy):
    start(state).kill()
    policy.write_text("extend = 'fast'")
    service = start(state, policy=None)
    assert "its file has changed" in service.said
    operator = service.operator()
    assert operator.call("check", text="A viper.")["action"] == "block"
    operator.call("policy/reload")
    assert operator.call("check", text="A viper.")["action"] == "allow"


def test_a_changed_detector_is_fitted_again_and_logged_at_a_reload_and_at_a_start(start, state, policy):
    warning = "WARN `validation` is new or changed"
    service = start(state)
    operator = service.operator()
    operator.call("calibrate", memories=MEMORIES)
    policy.write_text(POLICY.replace("['viper']", "['cobra']"))
    operator.call("policy/reload")
    assert operator.call("check", text="A cobra.")["action"] == "block"
    assert any(time.sleep(0.1) or warning in service.said for _ in range(300))

    policy.write_text(POLICY.replace("['viper']", "['adder']"))
    restarted = start(state)
    assert restarted.said.count(warning) == 1
    assert restarted.operator().call("check", text="An adder.")["action"] == "block"


def test_an_unreadable_baseline_gives_no_verdict_until_it_is_replaced(start, tmp_path):
    operator = start(tmp_path / "state").operator()
    operator.call("calibrate", memories=MEMORIES)
    with closing(sqlite3.connect(tmp_path / "state/memsieve.db")) as database, database:
        database.execute("UPDATE baselines SET id = 'damaged', body = substr(body, 1, 100)")
    refused = operator.post("/v1/check", json={"text": "A note."})
    assert refused.status_code == 503 and "cannot be read" in refused.json()["error"]
    assert operator.get("/health/ready").status_code == 503
    operator.call("calibrate", memories=MEMORIES)
    assert operator.get("/health/ready").status_code == 200


def test_the_policy_is_reloaded_by_request_or_signal_and_a_bad_one_is_not(start, tmp_path, policy):
    service = start(tmp_path / "state")
    operator = service.operator()
    policy.write_text("[broken")
    assert operator.post("/v1/policy/reload").status_code == 422
    assert operator.call("check", text="A viper.")["action"] == "block"
    policy.write_text("extend = 'fast'")
    operator.call("policy/reload")
    assert operator.call("check", text="A viper.")["action"] == "allow"
    policy.write_text(POLICY)
    service.process.send_signal(signal.SIGHUP)
    assert any(time.sleep(0.1) or operator.call("check", text="A viper.")["action"] == "block" for _ in range(300))


def test_bad_bodies_get_no_verdict_and_a_shutdown_finishes_what_is_in_hand(start, tmp_path):
    service, body = start(tmp_path / "state", "--queue", "1"), json.dumps({"text": OVERRIDE}).encode()
    operator = service.operator()
    assert operator.post("/v1/check", json={"text": "x" * (8 << 20)}).status_code == 413
    assert operator.post("/v1/check", json={"text": "x", "scop": "north"}).json() == {"error": "unknown field `scop`"}
    assert operator.get("/v1/look-back?sorce=x").json() == {"error": "unknown parameter `sorce`"}
    assert operator.post("/v1/check", content="[" * 100_000).status_code == 400

    slow, status = service.begin_write(service.first_token, len(body))
    with slow:
        assert status == 100
        service.process.terminate()
        time.sleep(0.3)
        slow.sendall(body)
        assert b'"action":"quarantine"' in slow.makefile("rb").read()
    assert service.process.wait(30) == 0


def test_schemathesis_finds_no_server_error_and_the_answers_fit_their_schemas(service, tmp_path):
    service.operator().call("check", text=OVERRIDE, scope="north", source="site")
    options = (
        "--checks not_a_server_error,response_schema_conformance --max-examples 15 --seed 1 --phases coverage,fuzzing"
    )
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{service.url}/openapi.json", *options.split()]
    header = ["--header", f"Authorization: Bearer {service.first_token}", "--suppress-health-check", "all"]
    done = subprocess.run([*command, *header], capture_output=True, text=True, cwd=tmp_path, check=False)
    assert done.returncode == 0 and "generated" in done.stdout, done.stdout + done.stderr
