"""The JSON Schema for editors agrees with `memsieve policy check`."""

import json
import os
import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from jsonschema_rs import Draft7Validator, meta

ROOT = Path(__file__).parents[3]
BINARY = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/memsieve"
SCHEMA = json.loads((ROOT / "docs/policy.schema.json").read_text(encoding="utf-8"))

BASE = """
extend = "fast"
retriever = { space = "mine", dimensions = 8 }
mcp.resources."notes://*".recalls = ["text"]
"""

RIGHT = [
    "",
    "ladder = { watch = {}, block = { score = 9 } }",
    "models = { encoder = 'org/model', custom.mine = './mine', reader = { name = 'org/other', pooling = 'cls' } }",
    "groups.novelty = {}",
    "detectors.echo.settings = {}",
    "detectors.memsad-plus.settings.quantile = 0.9",
    "detectors.validation = { signals.mine = 2, settings.rules = [{ name = 'mine', phrases = ['a phrase'] }] }",
    "rules = [{ finding = 'directive.order', at_most = 'allow', for = { origin = 'user', scope = ['a', 'b'] } }]",
    "overrides = [{ for.source = 'wiki/*', mode = 'monitor', weights.echo = 2, ladder.block.score = 9 }]",
]

WRONG = [
    "suport = 0.5",
    "mode = 'monitoring'",
    "history.queries = 'many'",
    "ladder.quarantined.score = 2",
    "ladder.allow.score = 0",
    "ladder.block.budjet = 0.01",
    "read.drop.scor = 1",
    "models.encodr = 'org/model'",
    "models.encoder = { name = 'org/model', pooling = 'mean-sqrt-length' }",
    "models.device = 'gpu'",
    "detectors.valdation.weight = 2",
    "detectors.validation.wieght = 2",
    "detectors.validation.moments = ['writing']",
    "detectors.validation.signals.override = 'high'",
    "detectors.validation.settings.rules = [{ name = 'mine', phrase = ['a phrase'] }]",
    "detectors.memsad-plus.settings.quantil = 0.9",
    "detectors.echo.settings.anything = 1",
    "rules = [{ finding = 'validation', at_least = 'deny' }]",
    "rules = [{ at_least = 'block' }]",
    "rules = [{ finding = 'validation', at_least = 'block', for.origin = 'web' }]",
    "exceptions = [{ finding = 'validation', for.scope = 'lab' }]",
    "overrides = [{ for.scope = 'lab', ladder.allow.score = 0 }]",
    "mcp.tools.remember.store = ['text']",
]


def faults(text, schema=SCHEMA):
    return [error.message for error in Draft7Validator(schema).iter_errors(tomllib.loads(text))]


def memsieve(*args):
    return subprocess.run([BINARY, *args], capture_output=True, text=True, check=False)


def check(folder, text):
    (folder / "base.toml").write_text(BASE)
    (folder / "policy.toml").write_text(text)
    return memsieve("policy", "check", folder / "policy.toml")


def test_it_is_a_schema_that_describes_each_key_of_a_policy():
    meta.validate(SCHEMA)
    for table in [SCHEMA, *SCHEMA["definitions"].values()]:
        assert [key for key, value in table.get("properties", {}).items() if not value.get("description")] == []


def test_every_built_in_and_example_policy_fits():
    patterns = ["policies/*.toml", "examples/policies/*.toml", "examples/*/policy.toml", "examples/*/*/policy.toml"]
    for pattern in patterns:
        files = list(ROOT.glob(pattern))
        assert files, pattern
        for file in files:
            assert faults(file.read_text(encoding="utf-8")) == [], file


@pytest.mark.parametrize("page", ["policy.md", "models.md", "mcp.md"])
def test_the_manuals_policies_fit(page):
    blocks = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)
    assert blocks
    assert [fault for block in blocks for fault in faults(block)] == []


def test_a_merged_policy_fits():
    merged = memsieve("policy", "show", "strict").stdout
    assert "[detectors.attention-probe]" in merged
    assert faults(merged) == []


@pytest.mark.parametrize("line", RIGHT)
def test_what_memsieve_accepts_fits(tmp_path, line):
    text = f"extend = 'fast'\n{line}"
    assert check(tmp_path, text).returncode == 0
    assert faults(text) == []


@pytest.mark.parametrize("line", WRONG)
def test_a_mistake_is_refused_by_both(tmp_path, line):
    text = f"extend = 'fast'\n{line}"
    assert check(tmp_path, text).returncode == 2
    assert faults(text) != []


def test_a_file_may_leave_out_what_it_inherits(tmp_path):
    text = "extend = 'base.toml'\nretriever.dimensions = 16\nmcp.resources.'notes://*' = {}"
    assert check(tmp_path, text).returncode == 0
    assert faults(text) == []
    assert faults("extend = 'base.toml'\ndetectors.inherited-plugin.weight = 2") == []


def test_a_plugin_has_its_own_settings_even_under_a_built_in_name():
    assert faults("detectors.echo = { path = 'echo.py', settings.anything = 1 }") == []


def test_a_detector_that_a_program_supplies_can_be_named():
    schema = json.loads(memsieve("policy", "schema", "--detector", "mine").stdout)
    assert faults("detectors.mine.weight = 2") != []
    assert faults("detectors.mine.weight = 2", schema) == []
    assert faults("detectors.mine.wieght = 2", schema) != []


def test_a_rule_is_offered_the_built_in_signals():
    assert SCHEMA["definitions"]["Rule"]["properties"]["finding"]["allOf"] == [{"$ref": "#/definitions/FindingName"}]
    offered = {choice.get("const") for choice in SCHEMA["definitions"]["FindingName"]["anyOf"]}
    assert {"validation", "directive.harm", "corroboration.clique", "corroboration.restated-question"} <= offered
