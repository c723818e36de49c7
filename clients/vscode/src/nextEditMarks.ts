// Draws a next edit. Nothing here changes a document.
import * as vscode from "vscode";

const KEY = process.platform === "darwin" ? "⌥J" : "Alt+J";
const LONGEST_PREVIEW = 60;

export class NextEditMarks implements vscode.Disposable {
  private readonly change = vscode.window.createTextEditorDecorationType({
    backgroundColor: new vscode.ThemeColor("diffEditor.removedTextBackground"),
    textDecoration: "line-through",
    after: { backgroundColor: new vscode.ThemeColor("diffEditor.insertedTextBackground") },
    overviewRulerColor: new vscode.ThemeColor("editorOverviewRuler.infoForeground"),
    overviewRulerLane: vscode.OverviewRulerLane.Right,
  });
  private readonly label = vscode.window.createTextEditorDecorationType({
    after: {
      color: new vscode.ThemeColor("editorInlayHint.foreground"),
      backgroundColor: new vscode.ThemeColor("editorInlayHint.background"),
      margin: "0 0 0 2ch",
    },
  });

  draw(editor: vscode.TextEditor, edits: vscode.TextEdit[]): void {
    const row = edits[0]?.range.start.line ?? 0;
    const cursor = editor.selection.active.line;
    const isInSight = editor.visibleRanges.some(({ start, end }) => start.line <= row && row <= end.line);
    const pointer = `${row < cursor ? "↑" : "↓"} line ${String(row + 1)}: ${preview(editor.document.lineAt(row), edits)}`;
    const end = editor.document.lineAt(isInSight ? row : cursor).range.end;
    editor.setDecorations(
      this.change,
      edits.map(({ range, newText }) => followedBy(range, newText)),
    );
    editor.setDecorations(this.label, [followedBy(new vscode.Range(end, end), isInSight ? KEY : `${KEY} ${pointer}`)]);
  }

  clear(editor: vscode.TextEditor): void {
    editor.setDecorations(this.change, []);
    editor.setDecorations(this.label, []);
  }

  dispose(): void {
    this.change.dispose();
    this.label.dispose();
  }
}

/** A decoration has one line, and its ordinary spaces collapse. */
function followedBy(range: vscode.Range, text: string): vscode.DecorationOptions {
  return { range, renderOptions: { after: { contentText: text.replace(/\n\s*/g, "⏎").replace(/\s/g, "\u00a0") } } };
}

/** The line as the edits would leave it. */
function preview(line: vscode.TextLine, edits: vscode.TextEdit[]): string {
  let text = line.text;
  for (const { range, newText } of [...edits].reverse()) {
    if (!range.isSingleLine) return `delete ${line.text.trim().slice(0, LONGEST_PREVIEW)}`;
    text = text.slice(0, range.start.character) + newText + text.slice(range.end.character);
  }
  return text.trim().slice(0, LONGEST_PREVIEW);
}
