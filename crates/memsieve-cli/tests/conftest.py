import pytest

from cluster import Cluster, User


@pytest.fixture(scope="session")
def cluster():
    cluster = Cluster()
    yield cluster
    cluster.remove()


@pytest.fixture
def user(cluster, tmp_path):
    cluster.serve("named")
    return User(cluster, tmp_path)
