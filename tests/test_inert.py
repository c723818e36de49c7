import random

import pytest
from markdown_it import MarkdownIt

from pacenote import inert

PARTS = [
    *("![a](https://a.test/b.png)", "[a](command:x)", "[a]: command:x", "![a]", "[a]", "<command:x>", "&#x202e;"),
    *("<img src=x>", "<a\nhref=x>", "<!--", "<script>", "<pre>", "!", "[", "]", "(", ")", "\\", "\x1b[2J", "\u202e"),
    *("```", "````", "~~~", "`", "\n", "\n", "\n\n", "\r", "    ", "\t", "> ", "- ", "|", "a"),
]


def tokens(text):
    for block in MarkdownIt("commonmark").enable("table").parse(text):
        yield from (block, *(block.children or ()))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("draw", [inert.markdown, inert.code, inert.literal])
def test_no_text_becomes_a_link_an_image_or_html_or_swallows_what_follows(draw, seed):
    rng = random.Random(seed)
    for _ in range(300):
        text = "".join(rng.choices(PARTS, k=rng.randrange(1, 12)))
        found = list(tokens(f"{draw(text)}\n\n[ours](command:ours)"))
        live = [token for token in found if token.type in ("link_open", "image", "html_block", "html_inline")]
        assert [token.attrs.get("href") for token in live] == ["command:ours"], text
        assert not any(set("\x1b\u202e") & set(token.content) for token in found), text


def test_ordinary_markdown_and_code_are_left_as_they_are():
    text = "**Use** `List<String>`:\n\n```rust\nlet a = vec![b[0](c)];\n```\n\n- one\n- two"
    assert inert.markdown(text) == text


@pytest.mark.parametrize("text", ["List<T> of", "a <b> c </b>", "<div>\nx", "</p>", "`a` Map<K, V> `b` <my-tag>"])
def test_what_looks_like_a_tag_survives_a_renderer_that_takes_html(text):
    found = [token for token in tokens(inert.markdown(text)) if token.type in ("text", "code_inline", "softbreak")]
    assert "".join(token.content or "\n" for token in found).replace(inert.JOINER, "") == text.replace("`", "")
