import os
import uuid

import pytest

from service import POLICY, Service


@pytest.fixture
def database():
    return f"{os.environ['MEMSIEVE_TEST_POSTGRES']}?schema=test_{uuid.uuid4().hex}"


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.postgres)])
def state(request, tmp_path):
    return request.getfixturevalue("database") if request.param == "postgres" else tmp_path / "state"


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    return tmp_path / "policy.toml"


@pytest.fixture
def start(policy):
    started = []

    def start(state, *args, policy=policy, **options):
        started.append(Service(state, policy, *args, **options))
        return started[-1]

    yield start
    for service in started:
        service.kill()


@pytest.fixture
def service(start, state):
    return start(state)
