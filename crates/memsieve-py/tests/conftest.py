import os
import tempfile

import pytest

_mem0_home = tempfile.TemporaryDirectory()
os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=_mem0_home.name)
for name in ("MEMSIEVE_STATE", "MEMSIEVE_POLICY", "MEMSIEVE_SEAL_KEYS"):
    os.environ.pop(name, None)

import memsieve
from stores import Place
from support import ASKING


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def policy(tmp_path):
    """Writes `fast` with more lines, always to the same file."""

    def write(more=""):
        path = tmp_path / "policy.toml"
        path.write_text(f"extend = 'fast'\n{more}")
        return path

    return write


@pytest.fixture
def guard(state, policy):
    return memsieve.Guard(state, policy(ASKING))


@pytest.fixture
def place(tmp_path):
    with Place(tmp_path) as place:
        yield place
