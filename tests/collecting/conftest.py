import pytest

import juryrank as jr
from juryrank.collecting.backends import http
from tests.collecting.helpers import make_items
from tests.collecting.mock_server import MockServer


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(http, "FIRST_BACKOFF", 0.001)
    with MockServer() as running:
        yield running


@pytest.fixture
def store(tmp_path):
    return tmp_path / "run.db"


@pytest.fixture
def collect(store):
    """Collect into the test's store: by default 2 contexts of 3 items, which is 12 calls."""

    def run(*judges, items=None, **settings):
        items = make_items() if items is None else items
        return jr.collect(items, {"judges": list(judges), **settings}, store, progress=False)

    return run
