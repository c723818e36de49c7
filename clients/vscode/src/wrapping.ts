// VS Code never wraps a code block, so the end of a long line would be approved unseen.

const BLOCK = /^(`{3,})([\w+#-]*)\n([^]*?)\n\1$/gm;
const DIFF_ROW = /.{1,80}/gu;
const LONG_WORD = /[^ ]{40}(?=[^ ])/gu;

/** A diff keeps its colours, and is broken into rows. Other blocks become inline code, which wraps at any width. */
export function wrapped(markdown: string): string {
  return markdown.replace(BLOCK, (_, fence: string, language: string, code: string) => {
    const lines = code.split("\n");
    if (language === "diff") return [fence + language, ...lines.flatMap(rowsOf), fence].join("\n");
    return lines.map((line) => (line.trim() ? inline(line, fence) : "&nbsp;")).join("\\\n");
  });
}

function rowsOf(line: string): string[] {
  const [first = "", ...rest] = line.match(DIFF_ROW) ?? [];
  return [first, ...rest.map((row) => `${line.charAt(0)}↪ ${row}`)];
}

/** The server's fence is longer than any run of backticks in the code. */
function inline(line: string, fence: string): string {
  const spaced = line.replaceAll("\t", "    ").replace(/^ | (?= )/g, "\u00a0"); // or a run would be drawn as one
  return `${fence} ${spaced.replace(LONG_WORD, "$&\u200b")} ${fence}`;
}
