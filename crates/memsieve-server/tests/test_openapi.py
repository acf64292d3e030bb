"""The OpenAPI document, and the TypeScript caller that the docs make from it."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from service import ROOT


def test_a_body_is_marked_as_required_where_a_request_without_one_is_refused(start, tmp_path):
    operator = start(tmp_path / "state").operator()
    document = operator.get("/openapi.json").json()
    posts = {path: methods["post"] for path, methods in document["paths"].items() if "post" in methods}
    marked = {path for path, post in posts.items() if post.get("requestBody", {}).get("required")}
    assert marked == {path for path in posts if operator.post(path.replace("{id}", "x")).status_code == 400}
    assert "/v1/check" in marked and "/v1/deliveries/next" not in marked
    assert "arguments" in document["components"]["schemas"]["Call"]["required"]


@pytest.mark.node
def test_the_typescript_caller_of_the_docs_compiles_and_runs(start, tmp_path):
    service = start(tmp_path / "state")
    token = service.token("--scope", "shop-*")
    page = (ROOT / "docs/service.md").read_text()
    (caller,) = re.findall(r"```ts\n(.*?)```", page, re.DOTALL)
    (tmp_path / "caller.mts").write_text(caller)
    (tmp_path / "openapi.json").write_text(service.client(token).get("/openapi.json").text)
    modules = Path(os.environ["MEMSIEVE_TEST_NODE_MODULES"])
    (tmp_path / "node_modules").symlink_to(modules)

    def node(*args):
        environment = {**os.environ, "MEMSIEVE_URL": service.url, "TOKEN": token}
        command = [os.environ["MEMSIEVE_TEST_NODE"], *args]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)

    generate, compile = (line.split() for line in re.findall(r"^npx (.*?)(?: &&.*)?$", page, re.MULTILINE))
    for program, *args in (generate, compile):
        done = node(modules / ".bin" / program, *args)
        assert done.returncode == 0, done.stdout + done.stderr
    done = node("caller.mjs")
    assert done.stdout == "allow\n[ true ]\n", done.stderr

    # The types are of use only if they refuse a call that the service would refuse.
    mistakes = ['api.POST("/v1/check");', 'api.POST("/v1/check", { body: { text: "", origin: "boss" } });']
    (tmp_path / "caller.mts").write_text("\n".join([caller, *mistakes]))
    assert node(modules / ".bin/tsc", *compile[1:]).stdout.count("error TS") == len(mistakes)
