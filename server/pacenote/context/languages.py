"""What Pacenote knows about each language. A file in none of them is still completed, as plain text."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

# Each pattern also matches its token unfinished; a finished one sets a capturing group.
DOUBLE = r'"(?:[^"\\\n]|\\.?)*(")?'
SINGLE = r"'(?:[^'\\\n]|\\.?)*(')?"
LONG_DOUBLE = r'"(?:[^"\\]|\\.?)*(")?'
TRIPLE_DOUBLE = r'"""(?:(?!""")(?:[^\\]|\\.?))*(""")?'
TRIPLE_SINGLE = r"'''(?:(?!''')(?:[^\\]|\\.?))*(''')?"
BACKTICK = r"`(?:[^`\\]|\\.?)*(`)?"
RAW_BACKTICK = r"`[^`]*(`)?"
CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})(')"  # never a Rust lifetime
REGEX = r"(?:(?<=[(=,:])|(?<=[(=,:~] ))/(?![/*> ])(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,60}\]){1,200}(/)"
SLASHES = r"//[^\n]*"
HASH = r"(?<![$\\{])#[^\n]*"
SLASH_STAR = r"/\*(?:(?!\*/).)*(\*/)?"
DASHES = r"--[^\n]*"

BRACKET_OPENS = r"[{(\[]$"
BRACKET_CLOSES = r"[})\]]"
TAG_OPENS = r"<(?!/|(?i:area|br|col|hr|img|input|link|meta|source)\b)\w[^<>]*(?<!/)>$"


@dataclass(frozen=True)
class Language:
    name: str
    suffixes: str = ""
    aliases: str = ""  # editors' other names for it
    kind: Literal["code", "markup", "prose"] = "code"
    comment: str = "// {}"
    strings: tuple[str, ...] = (TRIPLE_DOUBLE, DOUBLE, CHARACTER)
    comments: tuple[str, ...] = (SLASHES, SLASH_STAR)
    opens: str = BRACKET_OPENS  # searched in a line of code: does it open a block?
    closes: str = BRACKET_CLOSES  # matched at a line's start: does it end a block, or divide one?
    grammar: str = ""  # tree_sitter_NAME.FUNCTION
    imports: str = ""  # node types
    import_calls: str = ""  # a pattern for top-level statements that import by calling

    @property
    def family(self) -> str:
        """Languages of one family import from each other."""
        return {"typescript": "javascript", "tsx": "javascript", "cpp": "c", "gomod": "go"}.get(self.name, self.name)

    def as_comment(self, text: str) -> str:
        return "\n".join(self.comment.format(line).rstrip() for line in text.split("\n"))


HASHED = Language("", comment="# {}", strings=(DOUBLE, SINGLE), comments=(HASH,))
JAVASCRIPT = Language(
    "javascript",
    ".js .mjs .cjs .jsx",
    "javascriptreact",
    strings=(DOUBLE, r"(?<!\w)" + SINGLE, BACKTICK, REGEX),
    opens=rf"{BRACKET_OPENS}|=>$|^\s*{TAG_OPENS}",
    closes=rf"{BRACKET_CLOSES}|</",
    grammar="javascript.language",
    imports="import_statement",
    import_calls=r"(?:const|let|var)\b[^=]*=\s*require\(",
)
MARKUP = Language(
    "html",
    ".html .htm .vue .svelte",
    "vue svelte",
    kind="markup",
    comment="<!-- {} -->",
    strings=(r"(?<=[=(, ])" + DOUBLE,),
    comments=(r"<!--(?:(?!-->).)*(-->)?",),
    opens=rf"{BRACKET_OPENS}|{TAG_OPENS}",
    closes=rf"{BRACKET_CLOSES}|</",
)
PLAIN = Language("text", ".txt .rst .adoc", "gitcommit git-commit", kind="prose", comment="{}", strings=(), comments=())
UNKNOWN = replace(PLAIN, suffixes="", aliases="", kind="code", comment="# {}", strings=(DOUBLE,))

LANGUAGES = (
    replace(
        HASHED,
        name="python",
        suffixes=".py .pyi .pyw .ipynb",
        strings=(TRIPLE_DOUBLE, TRIPLE_SINGLE, DOUBLE, SINGLE),
        opens=r"[{(\[:]$",
        grammar="python.language",
        imports="import_statement import_from_statement future_import_statement",
    ),
    JAVASCRIPT,
    replace(
        JAVASCRIPT, name="typescript", suffixes=".ts .mts .cts", aliases="", grammar="typescript.language_typescript"
    ),
    replace(JAVASCRIPT, name="tsx", suffixes=".tsx", aliases="typescriptreact", grammar="typescript.language_tsx"),
    Language("java", ".java", grammar="java.language", imports="package_declaration import_declaration"),
    Language(
        "go",
        ".go",
        strings=(DOUBLE, CHARACTER, RAW_BACKTICK),
        grammar="go.language",
        imports="package_clause import_declaration",
    ),
    Language(
        "rust",
        ".rs",
        strings=(r'r#"(?:(?!"#).)*("#)?', LONG_DOUBLE, CHARACTER),
        grammar="rust.language",
        imports="use_declaration extern_crate_declaration",
    ),
    Language("c", ".c .h", grammar="c.language", imports="preproc_include"),
    Language("cpp", ".cpp .cc .cxx .hpp .hh .hxx", grammar="cpp.language", imports="preproc_include using_declaration"),
    Language(
        "csharp", ".cs", "cs", grammar="c_sharp.language", imports="using_directive file_scoped_namespace_declaration"
    ),
    replace(
        HASHED,
        name="ruby",
        suffixes=".rb .rake .gemspec",
        strings=(DOUBLE, SINGLE, BACKTICK, REGEX),
        opens=rf"{BRACKET_OPENS}|(?:\bdo|\{{)(?: \|[^|]*\|)?$"
        r"|^\s*(?:def|class|module|if|elsif|else|unless|while|until|case|when|begin|rescue|ensure)\b(?!.*\bend$)",
        closes=rf"{BRACKET_CLOSES}|(?:end|else|elsif|when|rescue|ensure)\b",
        grammar="ruby.language",
        import_calls=r"require(?:_relative)?\b",
    ),
    Language(
        "php",
        ".php",
        strings=(DOUBLE, SINGLE),
        comments=(SLASHES, SLASH_STAR, r"#(?!\[)[^\n]*"),
        grammar="php.language_php",
        imports="php_tag namespace_use_declaration",
        import_calls=r"(?:require|include)(?:_once)?\b|namespace [\w\\]+;",
    ),
    Language(
        "lua",
        ".lua",
        comment="-- {}",
        strings=(r"\[\[(?:(?!\]\]).)*(\]\])?", DOUBLE, SINGLE),
        comments=(r"--\[\[(?:(?!\]\]).)*(\]\])?", DASHES),
        opens=rf"{BRACKET_OPENS}|\b(?:then|do|else|repeat|function\b[^()]*\([^()]*\))$",
        closes=rf"{BRACKET_CLOSES}|(?:end|else|elseif|until)\b",
        grammar="lua.language",
        import_calls=r"(?:local [\w, ]+=\s*)?require\b",
    ),
    replace(
        HASHED,
        name="bash",
        suffixes=".sh .bash",
        aliases="sh shellscript zsh",
        strings=(LONG_DOUBLE, r"'[^'\n]*(')?", BACKTICK),
        opens=rf"{BRACKET_OPENS}|\b(?:then|do|else|in)$",
        closes=rf"{BRACKET_CLOSES}|(?:fi|done|esac|else|elif)\b",
        grammar="bash.language",
        import_calls=r"(?:source|\.) ",
    ),
    # No grammar below here: these rows only say how comments, strings and blocks look.
    MARKUP,
    replace(MARKUP, name="xml", suffixes=".xml .svg .xaml .csproj", aliases=""),
    replace(PLAIN, name="markdown", suffixes=".md .markdown .mdx .qmd", aliases="mdx", comment=MARKUP.comment),
    replace(PLAIN, name="latex", suffixes=".tex", aliases="tex", comment="% {}"),
    PLAIN,
    replace(
        HASHED, name="yaml", suffixes=".yaml .yml", aliases="dockercompose", strings=(DOUBLE,), opens=r"[{(\[:|>]$"
    ),
    replace(HASHED, name="toml", suffixes=".toml"),
    replace(HASHED, name="make", suffixes=".mk", aliases="makefile"),
    replace(HASHED, name="script", suffixes=".r .pl .ex .exs .jl .ps1 .tf .nix", aliases="dockerfile r perl elixir"),
    Language("gomod", ".mod"),  # indexed, since it says what Go's imports mean
    Language("json", ".json .jsonc", "jsonc"),
    Language(
        "css", ".css .scss .less", "scss less", comment="/* {} */", strings=(DOUBLE, SINGLE), comments=(SLASH_STAR,)
    ),
    Language("sql", ".sql", comment="-- {}", strings=(DOUBLE, SINGLE), comments=(DASHES, SLASH_STAR)),
    Language("curly", ".kt .kts .swift .scala .dart .zig .groovy .proto .m", "kotlin swift scala dart zig groovy"),
)
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}
BY_NAME = {name: language for language in LANGUAGES for name in (language.name, *language.aliases.split())}


def identify(file_name: str, language_id: str = "") -> Language:
    """The editor knows best, as for a C++ `.h` file or a script with no suffix."""
    by_suffix = BY_SUFFIX.get(PurePath(file_name).suffix.lower())
    by_name = BY_NAME.get(language_id.lower())
    if by_name is None or (by_suffix and (by_name is PLAIN or by_suffix.name == "tsx")):
        return by_suffix or (PLAIN if language_id == "plaintext" else UNKNOWN)
    return by_name
