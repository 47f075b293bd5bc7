import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a list of JSON Lines records to a file, and return its path."""

    def write(content, name="verdicts.csv"):
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
