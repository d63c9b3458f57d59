"""The report, in a real browser."""

import html

import pytest

from tests.analysis.loops import steps_of
from tests.support import kineto, traces
from tests.support.kineto import kernel

HOSTILE = '</td></script><img src=x onerror="document.title=1">&amp;'


@pytest.fixture
def page(browser):
    return browser.new_context(offline=True).new_page()


def test_the_page_works_offline_and_keeps_names_as_text(
    page, gputape, written, build, bare, tmp_path
):
    path = written(
        steps_of([1000] * 30 + [8000] + [1000] * 9, ("zeta", "zeta", HOSTILE)),
        "it's <b>",
        host=HOSTILE,
    )
    gputape("report", path, "-o", "report.html")
    requests, errors = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", errors.append)
    page.goto((tmp_path / "report.html").as_uri())
    assert (len(requests), errors, page.locator("img, h1 b").count()) == (1, [], 0)
    assert "Outlier steps: 1 of 40" in page.locator(".finding").inner_text()
    assert page.locator("svg").count() == 4

    table = page.locator("section", has=page.locator("h2", has_text="By kernel"))
    names = table.locator("td:last-child").all_inner_texts
    assert names()[0] == "zeta"
    table.get_by_role("button", name="GPU time").dblclick()
    assert names()[1] == "zeta"
    assert table.locator("td:last-child").first.get_attribute("title") == HOSTILE

    page.locator("circle[data-step='12']").click()
    command = page.locator("#command").inner_text()
    bare.with_variables(PATH=f"{build.gputape.parent}:/bin:/usr/bin").run("sh", "-c", command)
    assert traces.Trace(tmp_path / "step-12.json.gz").steps() == [11, 12, 13]
    assert errors == []


def test_the_page_is_small_for_any_run(gputape, written, tmp_path):
    events = steps_of([100] * 3000) + [
        kernel(n, n * 10, 5, f"{n}" + "<" * 5000, stream=9) for n in range(1, 200)
    ]
    paths = [written(events, f"rank{rank}", rank) for rank in range(70)]
    gputape("report", *paths, "-o", "report.html")
    assert (tmp_path / "report.html").stat().st_size < 5_000_000


def test_the_page_says_that_ranks_are_absent(gputape, tmp_path):
    ranks = {"rank": 1, "world_size": 8}
    path = kineto.write(tmp_path / "1.json", steps_of([1000] * 3), distributedInfo=ranks)
    done = gputape("report", path, "-o", "-")
    assert done.stderr.removeprefix("gputape: note: ").strip() in html.unescape(done.stdout)
    assert " 8 " in done.stderr
