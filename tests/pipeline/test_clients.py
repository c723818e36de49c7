"""The clients for GitHub and Prometheus, against a server that misbehaves."""

import pytest

from pacenote.config.schema import CanarySettings
from pacenote.errors import ActionError
from pacenote.pipeline.canary.prometheus import NoDataError
from pacenote.pipeline.canary.sources import from_prometheus
from pacenote.pipeline.github import client
from pacenote.pipeline.github.client import GitHub, GitHubError
from pacenote.pipeline.notes import release
from support.scripted import DRIPS, Plain

LIST, DEEP = "/repos/shop/cart/releases", "[" * 200_000
CUT_OFF, ENDLESS = {"Content-Length": 10}, {"Content-Length": 10**12}


@pytest.fixture
def waits(monkeypatch):
    async def sleep(seconds):
        waited.append(seconds)

    waited = []
    monkeypatch.setattr(client, "sleep", sleep)
    return waited


@pytest.fixture
async def api(model, monkeypatch, waits):
    for name, value in (("API_URL", model.url), ("REPOSITORY", "shop/cart"), ("TOKEN", "t")):
        monkeypatch.setenv(f"GITHUB_{name}", value)
    async with GitHub() as github:
        yield github


def linked(model, page):
    return Plain(200, page, {"Link": f'<{model.url}{LIST}?page=2>; rel="next"'})


@pytest.mark.parametrize("fault", [Plain(200, "", CUT_OFF), Plain(502)])
async def test_a_read_is_tried_again_and_a_post_is_not(fault, api, model, waits):
    model.pages[LIST] = fault
    with pytest.raises(GitHubError, match=r"Cannot reach|502"):
        await api.get("/releases")
    model.says(fault)
    with pytest.raises(GitHubError, match=r"Cannot reach|502"):
        await api.write("POST", "/pulls", title="A")
    assert (waits, len(model.asked)) == ([1, 2, 3], 1)


async def test_a_secondary_rate_limit_that_recurs_is_given_longer(api, model, waits):
    model.says(Plain(403, {"message": "You have exceeded a secondary rate limit"}))
    with pytest.raises(GitHubError, match="limiting requests"):
        await api.write("POST", "/pulls", title="A")
    assert waits == [60, 120]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Plain(422, {"message": "No", "errors": [{"field": "base", "code": "invalid"}]}), r"\(No: base invalid\)"),
        (Plain(422, {"message": "No", "errors": ["One", {"code": "custom", "message": "Two"}]}), "No: One: Two"),
        (Plain(422, []), "answered 422"),
        (Plain(422, DEEP), "answered 422"),
        (Plain(201, DEEP), "does not answer as GitHub does"),
        (Plain(301, "", {"Location": LIST}), "does not answer as GitHub does"),  # which turns it into a GET
    ],
)
async def test_a_write_that_fails_says_why(reply, words, api, model):
    model.pages[LIST] = []
    model.says(reply)
    with pytest.raises(GitHubError, match=words):
        await api.write("POST", "/pulls", title="A")


async def test_endless_pages_and_an_endless_reply(api, model, monkeypatch):
    monkeypatch.setattr(client, "MOST_PAGES", 3)
    monkeypatch.setattr(client, "MOST_BYTES", 1000)
    for page, words in (
        (linked(model, []), "limit of 3 pages"),
        (Plain(200, " " * 2000, ENDLESS), "limit of 1,000 bytes"),
        ({"message": "No list"}, "does not answer as GitHub does"),
    ):
        model.pages[LIST] = page
        with pytest.raises(GitHubError, match=words):
            await anext(api.each("/releases"))


@pytest.mark.parametrize("drip", DRIPS)
async def test_a_server_that_drips_is_given_up(drip, api, model, monkeypatch):
    monkeypatch.setattr(client, "SECONDS", 0.05)
    monkeypatch.setattr(client, "TRIES", 1)
    monkeypatch.setattr("pacenote.pipeline.canary.prometheus.SECONDS", 0.05)
    model.pages[LIST] = model.pages["/api/v1/query"] = DRIPS[drip]
    with pytest.raises(GitHubError, match="Timeout"):
        await api.get("/releases")
    with pytest.raises(NoDataError, match="Timeout"):
        await from_prometheus(model.url, CanarySettings())


async def test_a_sign_in_page_is_named_and_never_taken_for_a_log(api, model, waits):
    model.pages[LIST] = model.pages["/api/v1/query"] = Plain(200, "<html>Sign in</html>")
    with pytest.raises(GitHubError, match="a web page"):
        await api.download("/releases")
    with pytest.raises(ActionError, match="a web page"):
        await from_prometheus(model.url, CanarySettings())
    assert not waits


async def test_no_release_beyond_the_thousandth_is_asked_for(api, model):
    model.pages[LIST] = linked(model, [{"tag_name": f"v{n}", "draft": False} for n in range(1000)])
    model.pages[f"{LIST}?page=2"] = Plain(422, {"message": "Only the first 1000 results are available."})
    assert await release.find(api, "new") is None


def answer(result, kind="vector", **more):
    return {"status": "success", "data": {"resultType": kind, "result": result}, **more}


@pytest.mark.parametrize(
    ("page", "failure", "words"),
    [
        (answer([], warnings=["remote_read: connection refused"]), NoDataError, "not whole: remote_read"),
        (answer([], "matrix"), ActionError, "is not a value"),
        (answer([{"histogram": [1, {}]}]), ActionError, "is not a value"),
        (DEEP, ActionError, "is not a value"),
        (Plain(200, " " * 2_000_000, ENDLESS), ActionError, "limit of 1,000,000 bytes"),
    ],
    ids=["partial", "range", "histogram", "deep", "endless"],
)
async def test_what_prometheus_gives_that_is_no_figure(page, failure, words, model):
    model.pages["/api/v1/query"] = page
    with pytest.raises(failure, match=words):
        await from_prometheus(model.url, CanarySettings())


async def test_advice_from_prometheus_is_no_gap(model):
    model.pages["/api/v1/query"] = answer([1, "2"], "scalar", warnings=["PromQL info: metric might not be a counter"])
    assert (await from_prometheus(model.url, CanarySettings()))["canary"]["requests_per_second"] == 2
