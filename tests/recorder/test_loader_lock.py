"""A library's constructor holds the loader's lock, which the start of CUPTI needs too."""

import itertools
import shutil

import pytest

from tests.support.jobs import only_warning


@pytest.fixture
def at_each_moment(tape, build):
    """Runs the constructor at each point of the start in turn. Yields what we printed."""

    def runs(action):
        command = (build.program("constructor_during_start"), build.program("libconstructor.so"))
        for scan in itertools.count(1):
            shutil.rmtree(tape.folder, ignore_errors=True)
            done = tape.traced.run(*command, scan, action)
            if done.stdout == "after\n":
                assert scan > 1
                return
            yield done.stderr

    return runs


def test_its_range_is_recorded_or_said_to_be_missing(tape, at_each_moment):
    outcomes = set()
    for said in at_each_moment("range"):
        outcomes.add(bool(said))
        names = tape.trace().names("user_annotation")
        if said:
            assert "while CUDA was starting" in only_warning(said)
            assert names == {"later": 1} and not tape.process()["complete"]
        else:
            assert names == {"constructor": 1, "later": 1}
    assert outcomes == {False, True}


def test_it_may_start_a_cupti_client(at_each_moment):
    assert any("GPU work is" in said for said in list(at_each_moment("subscribe")))
