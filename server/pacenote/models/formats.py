"""Fill-in-the-middle formats. Each one's layout is a template in `prompts/completion/formats/`."""

import re
from dataclasses import dataclass

from pacenote.inert import JOINER


@dataclass(frozen=True)
class Format:
    names: str  # a pattern for the names of the models that were trained on it
    markers: tuple[str, ...]  # likeliest in an answer first, since some APIs take only four stops
    lists_files: bool = False  # it has its own way to name files; otherwise comments do
    ends_with_suffix: bool = True

    @property
    def middle(self) -> str:
        """The marker that tells its layout from others."""
        return next(marker for marker in self.markers if re.search("middle|hole|<MID>|SUFFIX", marker))


PIPED = ("<|fim_prefix|>", "<|fim_suffix|>", "<|fim_middle|>")
PLAIN = ("<fim_prefix>", "<fim_suffix>", "<fim_middle>")
FORMATS = {
    "qwen": Format(
        r"qwen.*coder|^qwen$",
        ("<|endoftext|>", "<|file_sep|>", "<|fim_pad|>", "<|im_end|>", "<|im_start|>", "<|repo_name|>", *PIPED),
        lists_files=True,
    ),
    "codeqwen": Format(
        r"codeqwen", ("<file_sep>", "<|endoftext|>", "<fim_pad>", "<reponame>", *PLAIN), lists_files=True
    ),
    "granite": Format(r"granite\W?4", ("<|end_of_text|>", "<|fim_pad|>", "<|filename|>", "<|reponame|>", *PIPED)),
    "starcoder": Format(r"starcoder", ("<file_sep>", "<|endoftext|>", *PLAIN, "<repo_name>"), lists_files=True),
    "deepseek": Format(
        r"deepseek.?coder", ("<｜end▁of▁sentence｜>", "<｜fim▁begin｜>", "<｜fim▁hole｜>", "<｜fim▁end｜>")
    ),
    "codellama": Format(r"code.?llama", ("<EOT>", "<PRE>", "<SUF>", "<MID>")),
    "codegemma": Format(r"code.?gemma", ("<|file_separator|>", "<end_of_turn>", "<eos>", *PIPED)),
    "codestral": Format(
        r"codestral", ("\n+++++ ", "[PREFIX]", "[SUFFIX]", "[MIDDLE]"), lists_files=True, ends_with_suffix=False
    ),
    "mellum": Format(r"mellum", ("<|endoftext|>", "<filename>", *PLAIN), lists_files=True, ends_with_suffix=False),
    "seed-coder": Format(
        r"seed.?coder",
        ("<[end▁of▁sentence]>", "<[fim-suffix]>", "<[fim-prefix]>", "<[fim-middle]>"),
        ends_with_suffix=False,
    ),
}
# These take no FIM markers, and their models' names say nothing.
UNMARKED = Format("", ("<|endoftext|>", "<|im_end|>", "<|im_start|>"), ends_with_suffix=False)

# One token of each format's vocabulary that no format later in this list has.
FORMAT_BY_MARKER = {
    "<|file_sep|>": "qwen",
    "<|file_separator|>": "codegemma",
    "<｜fim▁hole｜>": "deepseek",
    "<[fim-middle]>": "seed-coder",
    "<|reponame|>": "granite",
    "<fim_middle>": "starcoder",
    "[SUFFIX]": "codestral",
}

SPECIAL_TOKEN = re.compile(
    r"<\|[a-zA-Z_]{2,30}\|>|<｜[^<>\s]{2,40}｜>|<\[[\w▁-]{2,30}\]>|<fim[_-]\w{3,8}>|<(?:file_sep|repo_?name|EOT|eos)>"
    r"|<(?:start|end)_of_turn>"
)


def format_named(name: str) -> Format:
    return FORMATS.get(name, UNMARKED)


def detect(*model_names: str) -> str | None:
    for model_name in model_names:
        for name, candidate in FORMATS.items():
            if re.search(candidate.names, model_name, re.IGNORECASE):
                return name
    return None


def defuse(text: str, format_name: str) -> str:
    """Keep a marker that stands in the user's text from being read as one."""
    for marker in {*SPECIAL_TOKEN.findall(text), *format_named(format_name).markers}:
        text = text.replace(marker, marker[:2] + JOINER + marker[2:])
    return text


def undefused(text: str) -> str:
    """Reverses `defuse`, for text that a model may have copied from its prompt."""
    return re.sub(rf"(?<=[<\[].){JOINER}", "", text)
