// One open chat, as the server last described it.
import * as vscode from "vscode";
import type { ChatChange, Drawing, Entry, SlashCommand } from "./chatMessages";

export interface Opened {
  chat: string;
  commands: SlashCommand[];
}

export class OpenChat {
  readonly entries: Entry[] = [];
  /** Empty until the server has answered. */
  id = "";
  commands: SlashCommand[] = [];
  /** Resolves once the server has it, so that messages keep their order. */
  opening: Promise<unknown> = Promise.resolve();
  /** Something has been said in it, so it stays open when another is shown. */
  isUsed = false;
  uri?: vscode.Uri;
  lines = new vscode.Range(0, 0, 0, 0);
  private state: Pick<ChatChange, "status" | "waiting" | "queued"> = { status: "", waiting: false };
  private readonly isAroundCursor: boolean;

  constructor(
    readonly key: number,
    editor?: vscode.TextEditor,
  ) {
    this.uri = editor?.document.uri;
    this.lines = editor ? linesOf(editor.selection) : this.lines;
    this.isAroundCursor = editor?.selection.isEmpty ?? false;
  }

  get isWaiting(): boolean {
    return this.state.waiting;
  }

  /** With no selection, a chat is about the function at the cursor. */
  isAbout({ document, selection }: vscode.TextEditor): boolean {
    if (document.uri.toString() !== this.uri?.toString() || selection.isEmpty !== this.isAroundCursor) return false;
    return selection.isEmpty ? this.lines.contains(linesOf(selection)) : this.lines.isEqual(linesOf(selection));
  }

  update(change: ChatChange): void {
    this.state = change;
    this.isUsed ||= change.entries.length > 0;
    this.uri = change.uri ? vscode.Uri.parse(change.uri) : undefined;
    this.lines = new vscode.Range(change.firstLine, 0, change.lastLine, 0);
    for (const entry of change.entries) this.entries[entry.index] = entry;
  }

  drawing(entries: Entry[]): Drawing {
    const { status, waiting, queued = [] } = this.state;
    const place = this.uri ? placeOf(this.uri, this.lines.start.line, this.lines.end.line) : "";
    return { kind: "draw", key: this.key, place, status, waiting, queued, commands: this.commands, entries };
  }
}

export function placeOf(uri: vscode.Uri, first: number, last: number): string {
  const lines = first === last ? `line ${String(first + 1)}` : `lines ${String(first + 1)}–${String(last + 1)}`;
  return `${vscode.workspace.asRelativePath(uri)}, ${lines}`;
}

/** A selection that ends at the start of a line does not take that line in. */
function linesOf({ start, end }: vscode.Range): vscode.Range {
  return new vscode.Range(start.line, 0, end.line > start.line && !end.character ? end.line - 1 : end.line, 0);
}
