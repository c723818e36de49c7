// Points at the next place that the user's change leads to, goes there, and applies it when told to.
import * as vscode from "vscode";
import type { TextEdit } from "vscode-languageclient/node";
import { applyAll, type Place } from "./nextEditAll";
import { isInSight, NextEditMarks, type Hint } from "./nextEditMarks";
import type { Server } from "./server";

interface Reply {
  edits: TextEdit[];
  preview?: string;
  uri?: string;
  keepsCursor?: boolean;
}

const SETTLING_MILLISECONDS = 30; // the cursor's move is reported after the edit that caused it
const TYPING_MILLISECONDS = 200; // a half-typed name is not worth showing
const COUNTING_MILLISECONDS = 300; // finding all the places can take a while, so it waits for a pause
const HOLDING_MILLISECONDS = 1000;

export class NextEdit implements vscode.Disposable {
  private hint?: Hint;
  private timer?: NodeJS.Timeout;
  /** Set from one Tab until the next edit is known. A quick second press would otherwise put a tab into the code. */
  private holding?: NodeJS.Timeout;
  private readonly marks = new NextEditMarks();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    this.subscriptions = vscode.Disposable.from(
      this.marks,
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (document === vscode.window.activeTextEditor?.document && contentChanges.length) this.askSoon();
      }),
      vscode.window.onDidChangeActiveTextEditor(this.askSoon),
      vscode.window.onDidChangeTextEditorSelection(this.draw),
      vscode.window.onDidChangeTextEditorVisibleRanges(this.draw),
    );
  }

  readonly clear = (): void => {
    clearTimeout(this.timer);
    if (!this.hint) return;
    this.marks.clear(this.hint.editor);
    this.hint = undefined;
    this.announce();
  };

  readonly dismiss = (): void => {
    const cursor = this.server.cursorIn(this.hint?.editor);
    this.clear();
    if (cursor) this.server.notify("pacenote/dismissNextEdit", cursor);
  };

  /** Tab's job: it goes to an edit that is out of sight, and applies one that can be seen. */
  async take(): Promise<void> {
    const hint = this.current();
    if (!hint) {
      if (!this.holding) await vscode.commands.executeCommand("tab");
    } else if (hint.keepsCursor || isInSight(hint)) await this.apply();
    else await this.goTo(hint);
  }

  /** One in another file is only gone to. It is asked for again there, so it fits the text as the editor has it. */
  async apply(): Promise<void> {
    const hint = this.current();
    const first = hint?.edits[0];
    if (!first) return;
    if (hint.uri) return this.goTo(hint);
    this.hold();
    this.clear();
    const { editor, edits } = hint;
    if (!hint.keepsCursor) {
      editor.selection = new vscode.Selection(first.range.end, first.range.end); // the edit carries it along
      editor.revealRange(first.range, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    }
    // VS Code refuses the edit if a keystroke gets there first.
    await editor.edit((builder) => {
      for (const { range, newText } of edits) {
        builder.delete(range); // replacing would leave the new text selected
        builder.insert(range.end, newText);
      }
    });
  }

  async applyAll(): Promise<void> {
    const [hint, client] = [this.current(), this.server.client];
    if (hint && client) await applyAll(await this.places(hint), client.protocol2CodeConverter);
  }

  dispose(): void {
    clearTimeout(this.holding);
    this.clear();
    this.subscriptions.dispose();
  }

  private current(): Hint | undefined {
    return this.hint?.editor.document.version === this.hint?.version ? this.hint : undefined;
  }

  private async goTo({ editor, edits, uri }: Hint): Promise<void> {
    const start = edits[0]?.range.start;
    if (!start) return;
    const selection = new vscode.Selection(start, start);
    if (uri) {
      this.hold();
      this.clear();
      await vscode.window.showTextDocument(uri, { selection, preview: false });
    } else {
      editor.selection = selection;
      editor.revealRange(selection, vscode.TextEditorRevealType.InCenter);
      await vscode.commands.executeCommand("editor.unfold", { selectionLines: [start.line] });
    }
  }

  private hold(): void {
    clearTimeout(this.holding);
    this.holding = setTimeout(this.release, HOLDING_MILLISECONDS);
  }

  private readonly release = (): void => {
    clearTimeout(this.holding);
    this.holding = undefined;
    this.announce();
  };

  private announce(): void {
    void vscode.commands.executeCommand("setContext", "pacenote.nextEditShown", Boolean(this.hint));
    void vscode.commands.executeCommand("setContext", "pacenote.nextEditHasTab", Boolean(this.hint ?? this.holding));
  }

  private readonly askSoon = (): void => {
    this.clear();
    const wait = this.holding ? SETTLING_MILLISECONDS : TYPING_MILLISECONDS;
    this.timer = setTimeout(() => void this.ask().catch(() => undefined), wait);
  };

  private async ask(): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const [client, cursor] = [this.server.client, this.server.cursorIn(editor)];
    if (!editor || !client || !cursor) return;
    const [version, converter] = [editor.document.version, client.protocol2CodeConverter];
    const reply = await client.sendRequest<Reply>("pacenote/nextEdit", cursor);
    if (editor !== vscode.window.activeTextEditor || editor.document.version !== version) return;
    if (reply.edits.length) {
      const edits = reply.edits.map((edit) => converter.asTextEdit(edit));
      const uri = reply.uri ? converter.asUri(reply.uri) : undefined;
      const hint = (this.hint = { ...reply, editor, version, edits, uri, count: 1 });
      this.timer = setTimeout(() => void this.count(hint).catch(() => undefined), COUNTING_MILLISECONDS);
    }
    this.release();
    this.draw();
  }

  private async count(hint: Hint): Promise<void> {
    hint.count = (await this.places(hint)).length;
    this.draw();
  }

  private async places({ editor }: Hint): Promise<Place[]> {
    const cursor = this.server.cursorIn(editor);
    return (await this.server.client?.sendRequest<{ places: Place[] }>("pacenote/allNextEdits", cursor))?.places ?? [];
  }

  private readonly draw = (): void => {
    if (this.hint) this.marks.draw(this.hint);
  };
}
