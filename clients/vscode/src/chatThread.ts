// Draws one chat as a comment thread.
import * as vscode from "vscode";
import { wrapped } from "./wrapping";

export interface Entry {
  index: number;
  author: string;
  markdown: string;
  actions: { id: string; name: string; title: string }[];
  draft?: string;
  comparison?: { name: string; before: string; after: string };
}

export interface ChatChange {
  chat: string;
  uri: string;
  firstLine: number;
  lastLine: number;
  status: string;
  waiting: boolean;
  entries: Entry[];
}

export interface Drawn extends vscode.Comment {
  chat: string;
  entries: Entry[];
}

// The first takes an action's unguessable id, and the others can do no harm.
const LINKED = ["pacenote.chatAct", "pacenote.chatCompare", "pacenote.chatStop"];
const { Editing, Preview } = vscode.CommentMode;

export class ChatThread {
  readonly entries: Entry[] = [];
  /** Its id, once the server has given it one. */
  chat = "";
  isWaiting = false;
  private comments: Drawn[] = [];
  private unsent: vscode.Comment[] = [];

  constructor(
    readonly opened: Promise<string>,
    readonly thread: vscode.CommentThread,
  ) {
    opened.then(
      (id) => (this.chat = id),
      () => undefined,
    );
    thread.label = "Pacenote";
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
  }

  update(change: ChatChange): void {
    this.chat = change.chat;
    for (const entry of change.entries) this.entries[entry.index] = entry;
    this.isWaiting = change.waiting;
    const state = change.waiting ? "Waiting for you" : change.status && `${change.status}…`;
    this.thread.label = state ? `Pacenote: ${state}` : "Pacenote";
    this.thread.contextValue = change.status ? "busy" : "idle";
    if (change.entries.some((entry) => entry.author === "You")) this.unsent = [];
    this.comments = grouped(this.entries).map((entries, place) => this.drawn(entries, this.comments[place]));
    // The title has a button too, but a long thread scrolls it out of sight.
    const busy = { author: { name: state }, body: trusted(this.link("Stop", "chatStop")), mode: Preview };
    this.thread.comments = [...this.comments, ...this.unsent, ...(state ? [busy] : [])];
  }

  /** VS Code has emptied the input by the time that the server refuses a message. */
  keep(text: string): void {
    this.unsent = [{ author: { name: "You" }, label: "not sent", body: text, mode: Preview }];
    this.thread.comments = [...this.comments, ...this.unsent];
  }

  /** In the same object as before, or VS Code would draw it anew and lose what is being typed in it. */
  private drawn(entries: Entry[], earlier: Drawn | undefined): Drawn {
    const [first] = entries;
    const isDraft = first?.draft !== undefined;
    const comment = {
      chat: this.chat,
      entries,
      author: { name: first?.author ?? "" },
      body: first?.draft ?? this.body(entries),
      mode: isDraft ? Editing : Preview,
      contextValue: isDraft ? "draft" : undefined,
    };
    return earlier && earlier.entries[0]?.index === first?.index ? Object.assign(earlier, comment) : comment;
  }

  private body(entries: Entry[]): vscode.MarkdownString {
    const parts = entries.flatMap(({ index, markdown, actions, comparison }) => {
      const links = actions.map(({ id, title }) => this.link(title, "chatAct", id));
      const shown = actions.some(({ name }) => name === "allow" || name === "accept") ? wrapped(markdown) : markdown;
      return [shown, [...links, ...(comparison ? [this.link("Compare", "chatCompare", index)] : [])].join(" · ")];
    });
    const text = parts.filter(Boolean).join("\n\n");
    if (!entries.some((entry) => entry.actions.length)) return new vscode.MarkdownString(text);
    return trusted(`${text}\n\n&nbsp;`); // room for the scroll bar, which would cover the last links
  }

  private link(title: string, command: string, argument?: string | number): string {
    const query = encodeURIComponent(JSON.stringify([this.chat, argument]));
    return `[${title.replace(/[!-/:-@[-`{-~]/g, "\\$&")}](command:pacenote.${command}?${query})`;
  }
}

function trusted(markdown: string): vscode.MarkdownString {
  return Object.assign(new vscode.MarkdownString(markdown), { isTrusted: { enabledCommands: LINKED } });
}

/** One author's entries in a row make one comment. */
function grouped(entries: Entry[]): Entry[][] {
  const groups: Entry[][] = [];
  for (const entry of entries) {
    const last = groups.at(-1);
    if (last?.[0]?.author === entry.author && entry.author === "Pacenote") last.push(entry);
    else groups.push([entry]);
  }
  return groups;
}
