import json

import pytest

from tests.support import kineto


@pytest.fixture
def written(tmp_path):
    """written(events, name, rank, host): the path of a Kineto trace."""

    def write(events, name="trace", rank=None, host="node0"):
        keys = {} if rank is None else {"distributedInfo": {"rank": rank}}
        return kineto.write(tmp_path / f"{name}.json", events, host_name=host, **keys)

    return write


@pytest.fixture
def summary(gputape):
    return lambda *words: json.loads(gputape("summary", *words, "--json").stdout)
