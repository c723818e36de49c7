"""The tools fetch and web_search."""

import asyncio
import json
from contextlib import suppress
from typing import Annotated

import httpx
from pydantic import Field

from pacenote.agent.events import Question
from pacenote.agent.permissions import host_grant
from pacenote.agent.tools.base import Tool, ToolContext, ToolResult
from pacenote.agent.web import MOST_BYTES, Web, WebPage
from pacenote.errors import ActionError
from pacenote.workspace.secrets import mask

MOST_RESULTS, NOTE_CHARACTERS = 10, 300
MOST_NUMBERED = 500  # items in a list; markdownify counts those above each one anew
CLUTTER = ["script", "style", "noscript", "template", "svg", "img", "iframe", "nav", "footer", "head"]
Url = Annotated[str, Field(max_length=2000)]


class WebTools:
    def __init__(self, context: ToolContext, web: Web) -> None:
        self._context = context
        self._web = web
        self._fetched: dict[str, tuple[WebPage, str]] = {}  # the last one only, for its later parts

    def tools(self) -> list[Tool]:
        tools = [self._context.tool("fetch", self._fetch)]
        if self._context.settings.agent.searxng_url:
            tools.append(self._context.tool("web_search", self._search))
        return tools

    async def _fetch(self, url: Url, offset: Annotated[int, Field(ge=0)] = 0) -> ToolResult:
        if not (offset and url in self._fetched):
            page = await self._best_page(url)
            if page.status >= 300:
                raise ActionError(f"{page.url} answered {page.status}.")
            self._fetched = {url: (page, await asyncio.to_thread(lambda: mask(_as_markdown(page))))}
        page, text = self._fetched[url]
        end = offset + self._context.room - NOTE_CHARACTERS - len(str(page.url))
        more = f"\n[Give offset {end} for more.]" if end < len(text) else ""
        cut = f"\n[The page was cut at {MOST_BYTES:,} bytes.]" if page.is_cut else ""
        return ToolResult(f"[{page.url}]\n{text[offset:end]}{more or cut}")

    async def _best_page(self, address: str) -> WebPage:
        """Fetches the page, or for a front page the site's llms.txt if it has one."""
        approved: set[str] = set()

        async def approve(url: httpx.URL) -> None:
            host = url.raw_host.decode()
            if host not in approved:
                question = Question(f"Fetch from {host}?", str(url), always=host_grant(host))
                await self._context.permissions.require(question)
                approved.add(host)

        page = await self._web.get(address, approve)
        if page.kind == "text/html" and page.url.path.endswith("/") and not page.url.query:
            with suppress(ActionError):
                guide = await self._web.get(str(page.url.join("llms.txt")), approve)
                if guide.status == 200 and guide.kind in ("text/plain", "text/markdown"):
                    return guide
        return page

    async def _search(self, query: Annotated[str, Field(max_length=500)]) -> ToolResult:
        """Searches with SearXNG. The user has named that server, so it may be private and needs no approval."""
        base = self._context.settings.agent.searxng_url
        url = httpx.URL(f"{base.removesuffix('/search')}/search", params={"q": query, "format": "json"})
        page = await self._web.exchange(url)
        with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
            if isinstance(page, WebPage):
                found = json.loads(page.text)["results"][:MOST_RESULTS]
                lines = [f"- {each.get('title', '')}\n  {each['url']}\n  {each.get('content', '')}" for each in found]
                return ToolResult("\n".join(lines) or "Nothing was found.")
        raise ActionError(
            f"{base} gave no results as JSON. Check agent.searxng_url, and that its search.formats has json."
        )


def _as_markdown(page: WebPage) -> str:
    if page.kind not in ("text/html", "application/xhtml+xml"):
        if "\0" in page.text or not (page.kind.startswith("text/") or page.kind.endswith(("json", "xml", "yaml"))):
            raise ActionError(f"{page.url} is {page.kind or 'of no stated kind'}, not text.")
        return page.text
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    try:
        document = BeautifulSoup(page.text, "html.parser")
        for clutter in document(CLUTTER):
            clutter.extract()
        for numbered in document("ol"):
            numbered.name = "ul" if len(numbered("li", recursive=False)) > MOST_NUMBERED else "ol"
        for link in document("a", href=True):
            with suppress(httpx.InvalidURL, UnicodeError):
                link["href"] = str(page.url.join(str(link["href"])))
        converter = MarkdownConverter(heading_style="ATX", escape_underscores=False, escape_asterisks=False)
        return str(converter.convert_soup(document.find("main") or document)).strip()
    except RecursionError:
        raise ActionError(f"{page.url} is nested too deeply to read.") from None
