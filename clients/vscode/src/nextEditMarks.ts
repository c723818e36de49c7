// Draws a next edit. Nothing here changes a document.
import * as vscode from "vscode";

export interface Hint {
  editor: vscode.TextEditor;
  version: number;
  edits: vscode.TextEdit[];
  preview?: string;
  /** Set if the edits are for another file. */
  uri?: vscode.Uri;
  keepsCursor?: boolean;
  /** How many places the change has in all. */
  count: number;
}

const ALL_KEY = process.platform === "darwin" ? "⇧⌥J" : "Shift+Alt+J";
const LONGEST_PREVIEW = 80;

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

  draw(hint: Hint): void {
    const { editor, edits, uri, count } = hint;
    const [row, cursor] = [edits[0]?.range.start.line ?? 0, editor.selection.active.line];
    const where = uri ? `→ ${vscode.workspace.asRelativePath(uri)}:` : `${row < cursor ? "↑" : "↓"} line `;
    const preview = hint.preview?.slice(0, LONGEST_PREVIEW) ?? "";
    const pointer = isInSight(hint) ? "" : ` ${where}${String(row + 1)}: ${preview}`;
    const all = count > 1 ? ` · ${ALL_KEY} all ${String(count)}` : "";
    const end = editor.document.lineAt(pointer ? cursor : row).range.end;
    editor.setDecorations(this.change, uri ? [] : edits.map(({ range, newText }) => followedBy(range, newText)));
    editor.setDecorations(this.label, [followedBy(new vscode.Range(end, end), `Tab${pointer}${all}`)]);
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

export function isInSight({ editor, edits, uri }: Hint): boolean {
  const row = edits[0]?.range.start.line ?? 0;
  return !uri && editor.visibleRanges.some(({ start, end }) => start.line <= row && row <= end.line);
}
