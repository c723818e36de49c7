// Points at the next place that wants a change which the user has made twice, and applies it when told to.
import * as vscode from "vscode";
import type { TextEdit } from "vscode-languageclient/node";
import { NextEditMarks } from "./nextEditMarks";
import type { Server } from "./server";

interface Hint {
  editor: vscode.TextEditor;
  version: number;
  edits: vscode.TextEdit[];
}

const SETTLING_MILLISECONDS = 30; // the cursor's move is reported after the edit that caused it

export class NextEdit implements vscode.Disposable {
  private hint?: Hint;
  private timer?: NodeJS.Timeout;
  private readonly marks = new NextEditMarks();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      this.marks,
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document !== vscode.window.activeTextEditor?.document || !contentChanges.length) return;
        this.clear();
        this.timer = setTimeout(() => void this.ask().catch(() => undefined), SETTLING_MILLISECONDS);
      }),
      vscode.window.onDidChangeActiveTextEditor(this.clear),
      vscode.window.onDidChangeTextEditorSelection(this.draw),
      vscode.window.onDidChangeTextEditorVisibleRanges(this.draw),
    );
  }

  readonly clear = (): void => {
    clearTimeout(this.timer);
    if (!this.hint) return;
    this.marks.clear(this.hint.editor);
    this.hint = undefined;
    void vscode.commands.executeCommand("setContext", "pacenote.nextEditShown", false);
  };

  readonly dismiss = (): void => {
    const cursor = this.server.cursorIn(this.hint?.editor);
    this.clear();
    if (cursor) this.server.notify("pacenote/dismissNextEdit", cursor);
  };

  async apply(): Promise<void> {
    const hint = this.hint;
    const first = hint?.edits[0];
    this.clear();
    if (!first || hint.editor.document.version !== hint.version) return;
    const { editor, edits } = hint;
    editor.selection = new vscode.Selection(first.range.end, first.range.end); // the edit carries it along
    editor.revealRange(first.range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    // VS Code refuses the edit if a keystroke gets there first.
    await editor.edit((builder) => {
      for (const { range, newText } of edits) {
        builder.delete(range); // replacing would leave the new text selected
        builder.insert(range.end, newText);
      }
    });
  }

  dispose(): void {
    this.clear();
    this.subscriptions.dispose();
  }

  private async ask(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const [client, cursor] = [this.server.client, this.server.cursorIn(editor)];
    if (!editor || !client || !cursor) return;
    const version = editor.document.version;
    const { edits } = await client.sendRequest<{ edits: TextEdit[] }>("pacenote/nextEdit", cursor);
    if (!edits.length || editor !== vscode.window.activeTextEditor || editor.document.version !== version) return;
    this.hint = { editor, version, edits: edits.map((edit) => client.protocol2CodeConverter.asTextEdit(edit)) };
    await vscode.commands.executeCommand("setContext", "pacenote.nextEditShown", true);
    this.draw();
  }

  private readonly draw = (): void => {
    if (this.hint) this.marks.draw(this.hint.editor, this.hint.edits);
  };
}
