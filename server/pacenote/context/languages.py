"""What Pacenote knows about each language. A file in none of them is still completed, as plain text."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Literal

# Each pattern also matches its token unfinished; a finished one sets a capturing group.
DOUBLE = r'"(?:[^"\\\n]|\\.?)*(")?'
SINGLE = r"'(?:[^'\\\n]|\\.?)*(')?"
NO_APOSTROPHE = r"(?<!\w)" + SINGLE
LONG_DOUBLE = r'"(?:[^"\\]|\\.?)*(")?'
TRIPLE_DOUBLE = r'"""(?:(?!""")(?:[^\\]|\\.?))*(""")?'
TRIPLE_SINGLE = r"'''(?:(?!''')(?:[^\\]|\\.?))*(''')?"
BACKTICK = r"`(?:[^`\\]|\\.?)*(`)?"
RAW_BACKTICK = r"`[^`]*(`)?"
QUOTED_NAME = r"`[^`\n]+(`)"
CHARACTER = r"'(?:[^'\\\n]|\\[^\n][^'\n]{0,8})(')"  # never a Rust lifetime
REGEX = r"(?:(?<=[(=,:])|(?<=[(=,:~] ))/(?![/*> ])(?:[^/\\\n\[]|\\.|\[[^\]\n]{0,60}\]){1,200}(/)"
TEMPLATES = tuple(rf"{quote}(?:\$\{{[^{{}}\n]{{0,200}}\}}|[^{quote}\\\n]|\\.?)*({quote})?" for quote in "\"'")
SIGIL = r"~[a-zA-Z](?:/(?:[^/\\\n]|\\.)*(/)|\((?:[^)\\\n]|\\.)*(\)))"
SLASHES = r"//[^\n]*"
HASH = r"(?<![$\\{])#[^\n]*"
SLASH_STAR = r"/\*(?:(?!\*/).)*(\*/)?"
DASHES = r"--[^\n]*"

BRACKET_OPENS = r"[{(\[]$"
BRACKET_CLOSES = r"[})\]]"
TAG_OPENS = r"<(?!/|(?i:area|br|col|hr|img|input|link|meta|source)\b)\w[^<>]*(?<!/)>$"
A_TEST = re.compile(r"(?:^|[/_.])(?:tests?|spec)[/_.]|Tests?\.")  # a file's path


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
    bare_text: bool = False  # free text can stand outside its strings, so a bracket need not have a partner
    grammar: str = ""  # tree_sitter_NAME.FUNCTION
    check_grammar: str = ""  # likewise, but only asked whether an edit parses: no outline or symbol comes from it
    imports: str = ""  # node types
    import_calls: str = ""  # a pattern for top-level statements that import by calling

    @property
    def family(self) -> str:
        """The name shared by languages that import from each other, such as JavaScript and TypeScript."""
        return {"typescript": "javascript", "tsx": "javascript", "cpp": "c", "gomod": "go"}.get(self.name, self.name)

    def as_comment(self, text: str) -> str:
        return "\n".join(self.comment.format(line).rstrip() for line in text.split("\n"))


HASHED = Language("", comment="# {}", strings=(DOUBLE, SINGLE), comments=(HASH,))
JAVASCRIPT = Language(
    "javascript",
    ".js .mjs .cjs .jsx",
    "javascriptreact",
    strings=(DOUBLE, NO_APOSTROPHE, BACKTICK, REGEX),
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
    bare_text=True,
    comment="<!-- {} -->",
    strings=(r"(?<=[=(, ])" + DOUBLE,),
    comments=(r"<!--(?:(?!-->).)*(-->)?",),
    opens=rf"{BRACKET_OPENS}|{TAG_OPENS}",
    closes=rf"{BRACKET_CLOSES}|</",
)
PLAIN = Language(
    "text", ".txt .rst .adoc", "gitcommit git-commit", "prose", comment="{}", strings=(), comments=(), bare_text=True
)
SCRIPT = replace(HASHED, strings=(DOUBLE, NO_APOSTROPHE), bare_text=True)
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
        bare_text=True,
        grammar="bash.language",
        import_calls=r"(?:source|\.) ",
    ),
    # Below here, indentation finds the blocks, and the index holds no symbols.
    MARKUP,
    replace(MARKUP, name="xml", suffixes=".xml .svg .xaml .csproj", aliases="", check_grammar="xml.language_xml"),
    replace(PLAIN, name="markdown", suffixes=".md .markdown .mdx .qmd", aliases="mdx", comment=MARKUP.comment),
    replace(PLAIN, name="latex", suffixes=".tex", aliases="tex", comment="% {}"),
    PLAIN,
    replace(
        SCRIPT,
        name="yaml",
        suffixes=".yaml .yml",
        aliases="dockercompose",
        opens=r"[{(\[:|>]$",
        check_grammar="yaml.language",
    ),
    replace(
        HASHED,
        name="toml",
        suffixes=".toml",
        strings=(TRIPLE_DOUBLE, TRIPLE_SINGLE, DOUBLE, r"'[^'\n]*(')?"),
        check_grammar="toml.language",
    ),
    replace(
        SCRIPT,
        name="make",
        suffixes=".mk .mak .make",
        aliases="makefile automake bsdmake",
        opens=r"^(?=[^\s:])(?:[^=:$]|\$[({][^)}]*[)}]|\$(?![({]))*+::?+[^=]*$",  # a rule
    ),
    replace(
        HASHED,
        name="elixir",
        suffixes=".ex .exs",
        strings=(TRIPLE_DOUBLE, SIGIL, r"(?<![\w)\]])\?(\\?\S)", DOUBLE, SINGLE),
        opens=rf"{BRACKET_OPENS}|(?:\b(?:do|fn|else|rescue|catch|after)|->)$",
        closes=rf"{BRACKET_CLOSES}|(?:end|else|rescue|catch|after)\b",
        check_grammar="elixir.language",
    ),
    replace(
        HASHED,
        name="julia",
        suffixes=".jl",
        strings=(TRIPLE_DOUBLE, DOUBLE, r"(?<![\w)\]])" + CHARACTER),
        comments=(r"#=(?:(?!=#).)*(=#)?", HASH),
        opens=rf"{BRACKET_OPENS}|\b(?:begin|do\b[\w, ]*)$|^\s*(?:function|macro|module|(?:mutable )?struct|if"
        r"|elseif|else|for|while|let|try|catch|finally)\b(?!.*\bend$)",
        closes=rf"{BRACKET_CLOSES}|(?:end|else|elseif|catch|finally)\b",
        check_grammar="julia.language",
    ),
    replace(SCRIPT, name="terraform", suffixes=".tf", aliases="hcl", check_grammar="hcl.language"),
    replace(SCRIPT, name="script", suffixes=".r .pl .ps1 .nix", aliases="dockerfile r perl"),
    Language("gomod", ".mod"),  # indexed, since it says what Go's imports mean
    Language("json", ".json .jsonc", "jsonc", check_grammar="json.language"),
    Language(
        "css",
        ".css .scss .less",
        "scss less",
        comment="/* {} */",
        strings=(DOUBLE, SINGLE),
        comments=(SLASH_STAR, r"(?<!\S)" + SLASHES),
        check_grammar="css.language",
    ),
    Language(
        "sql", ".sql", comment="-- {}", strings=(DOUBLE, SINGLE), comments=(DASHES, SLASH_STAR, r"(?<!\S)# [^\n]*")
    ),
    Language(
        "kotlin", ".kt .kts", strings=(TRIPLE_DOUBLE, DOUBLE, CHARACTER, QUOTED_NAME), check_grammar="kotlin.language"
    ),
    Language(
        "swift", ".swift", strings=(r'#"(?:(?!"#).)*("#)?', TRIPLE_DOUBLE, DOUBLE), check_grammar="swift.language"
    ),
    Language(
        "scala", ".scala", strings=(TRIPLE_DOUBLE, DOUBLE, CHARACTER, QUOTED_NAME), check_grammar="scala.language"
    ),
    Language("zig", ".zig", strings=(r"\\\\[^\n]*()", DOUBLE, CHARACTER), check_grammar="zig.language"),
    Language(
        "curly",
        ".dart .groovy .proto .m",
        "dart groovy",
        strings=(TRIPLE_DOUBLE, TRIPLE_SINGLE, *TEMPLATES, REGEX),
    ),
)
BY_SUFFIX = {suffix: language for language in LANGUAGES for suffix in language.suffixes.split()}
BY_NAME = {name: language for language in LANGUAGES for name in (language.name, *language.aliases.split())}
MAKEFILE = re.compile(r"(?:GNU|BSD)?[Mm]akefile(?:\.[\w.-]+)?|Kbuild")


def identify(file_name: str, language_id: str = "") -> Language:
    """The file's language. The editor's id outranks the suffix, as for a C++ `.h` file or a script with no suffix."""
    by_suffix = BY_SUFFIX.get(PurePath(file_name).suffix.lower())
    by_suffix = by_suffix or (BY_NAME["make"] if MAKEFILE.fullmatch(PurePath(file_name).name) else None)
    by_name = BY_NAME.get(language_id.lower())
    if by_name is None or (by_suffix and (by_name is PLAIN or by_suffix.name == "tsx")):
        return by_suffix or (PLAIN if language_id == "plaintext" else UNKNOWN)
    return by_name
