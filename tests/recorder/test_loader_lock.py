"""A library's constructor holds the loader's lock, which the start of CUPTI needs too."""

import itertools
import shutil

import pytest

from tests.support.jobs import only_warning

OPENS_LATE = "the start of a window may be missing"


@pytest.fixture
def at_each_moment(tape, build):
    """Runs the constructor at each point of the start in turn. Yields what we printed."""

    def runs(action, **variables):
        command = (build.program("constructor_during_start"), build.program("libconstructor.so"))
        for scan in itertools.count(1):
            shutil.rmtree(tape.folder, ignore_errors=True)
            done = tape.with_variables(**variables).traced.run(*command, scan, action)
            if done.stdout == "after\n":
                assert scan > 1
                return
            yield done.stderr

    return runs


def test_its_range_is_recorded(tape, at_each_moment):
    for said in at_each_moment("range"):
        assert said == ""
        assert tape.trace().names("user_annotation") == {"constructor": 1, "later": 1}


@pytest.mark.parametrize("variables", [{"GPUTAPE_DELAY": "1h"}, {}], ids=str)
def test_it_may_open_and_close_a_window(tape, at_each_moment, variables):
    for said in at_each_moment("window", **variables):
        assert said == ""
        assert tape.trace().names("user_annotation") == {"constructor": 1}


def test_it_may_open_the_first_window_of_a_paused_job(tape, at_each_moment):
    """If cuInit has got past us by then, the window has to load CUPTI, and so opens late."""
    for moment, said in enumerate(at_each_moment("window", GPUTAPE_PAUSED=1)):
        assert said == "" or (moment > 0 and OPENS_LATE in only_warning(said))
        assert tape.trace().names("user_annotation") == {"constructor": 1}


def test_a_window_whose_sources_need_the_loader_opens_late_and_says_so(tape, at_each_moment):
    said = next(at_each_moment("window", GPUTAPE_PAUSED=1, GPUTAPE_TRACE="+native"))
    assert OPENS_LATE in only_warning(said)
    assert tape.trace().names("user_annotation") == {"constructor": 1}
    assert not tape.process()["complete"]


def test_it_may_start_a_cupti_client(at_each_moment):
    assert any("GPU work is" in said for said in list(at_each_moment("subscribe")))
