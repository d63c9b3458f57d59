"""What `./dev demo` shows."""

import json

import pytest

from tests.support.jobs import Tape


@pytest.mark.parametrize("words", [(), ("--pageable",)])
def test_summary_finds_the_flaw_in_the_pipeline(tape: Tape, words: tuple[str, ...]) -> None:
    assert tape.record(tape.build.example("pipeline"), *words) == ""
    findings = json.loads(tape.gputape("summary", tape.folder, "--json").stdout)["findings"]
    # On a slow host the copies fall below 1% of the run, and the waits for them tell instead.
    assert any("pin " in finding["advice"].lower() for finding in findings) == bool(words)
