"""With a fake resolver and a fake transport: nothing here opens a connection."""

import httpx
import pytest

from pacenote.agent.web import Web
from support.agent import YES
from support.scripted import Call

PUBLIC = "93.184.216.34"
HTML = "<head><script>evil()</script></head><nav>Menu</nav><h1>Title</h1><p>A <a href='b'>link_é</a><img src='x'></p>"


class Site:
    def __init__(self):
        self.pages, self.hosts, self.requests, self.looked_up = {}, {}, [], []

    async def resolve(self, host):
        self.looked_up.append(host)
        return self.hosts.get(host, [PUBLIC])

    def answer(self, request):
        self.requests.append(request)
        return self.pages.get(request.headers["host"] + request.url.path, httpx.Response(404))


@pytest.fixture
def site(agent):
    fake = Site()
    agent.parts["web"] = Web(fake.resolve, httpx.MockTransport(fake.answer))
    return fake


def fetch(url, **options):
    return Call("fetch", url=url, **options)


def moved(to):
    return httpx.Response(302, headers={"location": to})


async def test_a_page_comes_as_markdown_from_the_address_that_was_checked(agent, site):
    site.pages["docs.test/a"] = httpx.Response(200, html=HTML)
    (step,) = await agent.tries(fetch("https://DOCS.test/a"), allow_hosts=["Docs.Test"])
    assert step.output == "[https://docs.test/a]\n# Title\n\nA [link_é](https://docs.test/b)"
    assert (site.requests[0].url.host, site.requests[0].extensions["sni_hostname"]) == (PUBLIC, "docs.test")


async def test_a_sites_llms_txt_is_preferred_to_its_front_page(agent, site):
    site.pages |= {f"{host}.test/": httpx.Response(200, html=HTML) for host in "ab"}
    site.pages |= {
        "a.test/llms.txt": httpx.Response(200, text="# Guide"),
        "b.test/llms.txt": httpx.Response(200, html=""),
    }
    agent.decision = "yes"
    guide, front = await agent.tries(fetch("https://a.test"), fetch("https://b.test/"))
    assert guide.output == "[https://a.test/llms.txt]\n# Guide" and "# Title" in front.output
    assert len(agent.questions) == 2


async def test_each_host_is_asked_about_before_it_is_even_looked_up(agent, site):
    site.pages |= {"a.test/x": moved("https://b.test/y"), "a.test/z": httpx.Response(200, text="z")}
    assert not (await agent.tries(fetch("https://a.test/x"), **YES))[0].ok and site.looked_up == []
    agent.questions, agent.decision = [], lambda question: "always" if "a.test" in question.text else "no"
    steps = await agent.tries(fetch("https://a.test/x"), fetch("https://a.test/z"))
    assert [question.text for question in agent.questions] == ["Fetch from a.test?", "Fetch from b.test?"]
    assert [step.ok for step in steps] == [False, True] and "b.test" not in site.looked_up


async def test_no_address_that_is_not_public_is_reached_by_any_route(agent, site):
    private = ["127.0.0.1", "10.1.2.3", "192.168.0.9", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"]
    private += ["::1", "fd00::1", "fe80::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"]
    site.hosts = {f"h{n}.test": [PUBLIC, address] for n, address in enumerate(private)} | {"2130706433": ["127.0.0.1"]}
    site.pages = {
        "a.test/1": moved("http://10.1.2.3/"),
        "a.test/2": moved("//h0.test/"),
        "a.test/3": moved("file:///a"),
    }
    literal = [f"http://[{address}]/" if ":" in address else f"http://{address}/" for address in private]
    urls = [*literal, *(f"http://{host}/" for host in site.hosts), "http://a.test/1", "http://a.test/2"]
    agent.decision = "always"
    steps = await agent.tries(*map(fetch, urls))
    assert all("is not a public address" in step.output for step in steps)
    others = await agent.tries(*map(fetch, ["http://a.test/3", "file:///a", "http://a.test@10.1.2.3/", "a.test"]))
    assert all("is no http or https address" in step.output for step in others)
    assert {request.headers["host"] for request in site.requests} == {"a.test"}


async def test_size_redirects_and_kind_are_limited(agent, site):
    async def endless():
        while True:
            yield b"words " * 10_000

    site.pages = {
        "a.test/long": httpx.Response(200, content=endless(), headers={"content-type": "text/plain"}),
        "a.test/loop": moved("/loop"),
        "a.test/png": httpx.Response(200, content=b"\x89PNG\0", headers={"content-type": "image/png"}),
    }
    calls = fetch("http://a.test/long", offset=1_999_990), fetch("http://a.test/loop"), fetch("http://a.test/png")
    long, loop, image = await agent.tries(*calls, allow_hosts=["a.test"])
    assert long.output.endswith("\n[The page was cut at 2,000,000 bytes.]") and len(long.output) < 100
    assert "redirects more than 5 times" in loop.output and "image/png, not text" in image.output


async def test_a_long_page_is_fetched_once_for_all_its_parts_and_a_long_list_loses_its_numbers(agent, site):
    site.pages["a.test/a"] = httpx.Response(200, html="<ol><li>a</li></ol><ol>" + "<li>b</li>" * 501)
    first, later = await agent.tries(
        fetch("http://a.test/a"), fetch("http://a.test/a", offset=6), allow_hosts=["a.test"]
    )
    assert "]\n1. a\n\n* b\n" in first.output and "]\n* b\n" in later.output and len(site.requests) == 1


async def test_search_goes_to_the_configured_searxng_and_is_not_offered_without_one(agent, site):
    found = {"results": [{"title": "T", "url": "https://a.test", "content": "C"}]}
    site.pages["search.test/search"] = httpx.Response(200, json=found)
    query = Call("web_search", query="a&format=html é")
    assert "There is no tool web_search" in (await agent.tries(query))[0].output
    assert (await agent.tries(query, searxng_url="http://search.test/"))[0].output == "- T\n  https://a.test\n  C"
    assert dict(site.requests[0].url.params) == {"q": "a&format=html é", "format": "json"}
    assert "search.formats" in (await agent.tries(query, searxng_url="http://other.test"))[0].output
