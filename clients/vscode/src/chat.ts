// Chats and the agent: opens them, and forwards what the user types and clicks.
import { setTimeout } from "node:timers/promises";
import * as vscode from "vscode";
import { ChatThread, type ChatChange, type Drawn } from "./chatThread";
import type { Server } from "./server";

const COMPARED = "pacenote-edit";
const DRAWING_MILLISECONDS = 300;

/** The stable API can neither do this nor tell when a thread has been drawn. */
async function focusInput(thread: vscode.CommentThread): Promise<void> {
  await setTimeout(DRAWING_MILLISECONDS);
  const editor = vscode.window.activeTextEditor;
  if (editor?.document.uri.toString() !== thread.uri.toString() || editor.selection.end.line !== thread.range.end.line)
    return;
  await vscode.commands.executeCommand("workbench.action.focusCommentOnCurrentLine");
  await vscode.commands.executeCommand("widgetNavigation.focusNext");
}

export class Chats implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("pacenote", "Pacenote");
  private readonly threads = new Map<string, ChatThread>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    const hint = "Ask, or use /explain, /fix, /refactor, /doc, /test, /review, /agent or @file";
    this.controller.options = { prompt: "Follow up…", placeHolder: hint };
    const commands = {
      chat: () => this.openOrChoose(),
      agent: () => this.askForTask(),
      undo: () => this.undo(),
      chatSend: ({ thread, text }: vscode.CommentReply) => (text.trim() ? this.say(this.own(thread), text) : undefined),
      chatStop: (source: vscode.CommentThread | string) =>
        server.request("pacenote/chatStop", { chat: typeof source === "string" ? source : this.own(source).chat }),
      chatClose: (thread: vscode.CommentThread) => {
        this.close(this.own(thread));
      },
      chatAct: (chat: string, action: string) => server.request("pacenote/chatAct", { chat, action }),
      chatStart: (draft: Drawn) => this.settle(draft, "start"),
      chatDiscard: (draft: Drawn) => this.settle(draft, "discard"),
      chatCompare: (chat: string, index: number) => this.compare(chat, index),
    };
    this.subscriptions = vscode.Disposable.from(
      this.controller,
      vscode.workspace.registerTextDocumentContentProvider(COMPARED, { provideTextDocumentContent: this.side }),
      ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pacenote.${name}`, run)),
    );
  }

  readonly changed = (change: ChatChange): void => {
    const range = new vscode.Range(change.firstLine, 0, change.lastLine, 0);
    const known = this.threads.get(change.chat);
    if (!known && !change.entries.length) return;
    const chat = known ?? this.adopt(change.chat, vscode.Uri.parse(change.uri), range);
    if (change.waiting && !chat.isWaiting) void this.callBack(chat.thread);
    chat.update(change);
  };

  /** They end with the server. */
  readonly forget = (): void => {
    for (const chat of this.threads.values()) this.close(chat);
  };

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** Where a chat in this file is waiting for a choice, the key offers that too, so that no mouse is needed. */
  private async openOrChoose(): Promise<void> {
    const uri = vscode.window.activeTextEditor?.document.uri.toString();
    const chats = [...this.threads.values()].filter((chat) => chat.thread.uri.toString() === uri);
    const choices = chats.flatMap(({ chat, entries }) =>
      entries.flatMap(({ draft, actions, markdown }) =>
        (draft === undefined ? actions : []).map(({ id, title }) => ({
          label: title,
          detail: markdown.replace(/```+\w*|\s+/g, " "),
          act: { chat, action: id },
        })),
      ),
    );
    const fresh = { label: "Start a new chat", act: undefined };
    const picked = choices.length ? await vscode.window.showQuickPick([fresh, ...choices]) : fresh;
    if (picked?.act) await this.server.request("pacenote/chatAct", picked.act);
    else if (picked) await focusInput((await this.open()).thread);
  }

  private async open(): Promise<ChatThread> {
    const editor = vscode.window.activeTextEditor;
    const cursor = this.server.cursorIn(editor);
    if (!editor || !cursor) throw new Error("Open a file first, and check that Pacenote is running.");
    const range = this.server.client?.code2ProtocolConverter.asRange(editor.selection);
    const { chat } = await this.server.request<{ chat: string }>("pacenote/chatOpen", { ...cursor, range });
    return this.adopt(chat, editor.document.uri, editor.selection);
  }

  private adopt(id: string, uri: vscode.Uri, range: vscode.Range): ChatThread {
    for (const earlier of this.threads.values()) {
      const { thread } = earlier;
      const isInTheWay = thread.uri.toString() === uri.toString() && thread.range.end.line === range.end.line;
      const hasWorkLeft = earlier.entries.some((entry) => entry.comparison ?? entry.draft);
      if (isInTheWay && thread.contextValue !== "busy" && !hasWorkLeft) this.close(earlier);
    }
    const chat = new ChatThread(id, this.controller.createCommentThread(uri, range, []));
    this.threads.set(id, chat);
    return chat;
  }

  private async askForTask(): Promise<void> {
    const chat = await this.open();
    const task = await vscode.window.showInputBox({ prompt: "What should the agent do?", ignoreFocusOut: true });
    if (task) await this.say(chat, `/agent ${task}`);
    else this.close(chat);
  }

  private async say(chat: ChatThread, text: string): Promise<void> {
    const diagnostics = vscode.languages.getDiagnostics(chat.thread.uri).map(({ range, message }) => ({
      range: this.server.client?.code2ProtocolConverter.asRange(range),
      message,
    }));
    try {
      await this.server.request("pacenote/chatSay", { chat: chat.chat, text, diagnostics });
    } catch (error) {
      chat.keep(text);
      throw error;
    }
  }

  private async settle({ chat, entries, body }: Drawn, name: string): Promise<void> {
    const action = entries[0]?.actions.find((offered) => offered.name === name)?.id;
    await this.server.request("pacenote/chatAct", { chat, action, text: typeof body === "string" ? body : body.value });
  }

  private async compare(chat: string, index: number): Promise<void> {
    const name = this.threads.get(chat)?.entries[index]?.comparison?.name ?? "";
    const sides = ["before", "after"].map((side) =>
      vscode.Uri.from({ scheme: COMPARED, path: `/${name}`, query: JSON.stringify([chat, index, side]) }),
    );
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${name}: Pacenote's edit`);
  }

  private readonly side = (uri: vscode.Uri): string | undefined => {
    const [chat, index, side] = JSON.parse(uri.query) as [string, number, "before" | "after"];
    return this.threads.get(chat)?.entries[index]?.comparison?.[side];
  };

  private async undo(): Promise<void> {
    const about = this.server.cursorIn(vscode.window.activeTextEditor);
    const { text } = await this.server.request<{ text: string }>("pacenote/undo", about);
    void vscode.window.showInformationMessage(text.replaceAll("](", "] (")); // a file's name must not become a link
  }

  /** A question in a thread that is out of sight would wait unseen. */
  private async callBack(thread: vscode.CommentThread): Promise<void> {
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    if (vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === thread.uri.toString())) return;
    if (await vscode.window.showInformationMessage("Pacenote has a question.", "Show"))
      await vscode.window.showTextDocument(thread.uri, { selection: thread.range });
  }

  private own(thread: vscode.CommentThread): ChatThread {
    const found = [...this.threads.values()].find((chat) => chat.thread === thread);
    if (!found) throw new Error("That chat has ended. Start another.");
    return found;
  }

  private close(chat: ChatThread): void {
    this.threads.delete(chat.chat);
    this.server.notify("pacenote/chatClose", { chat: chat.chat });
    chat.thread.dispose();
  }
}
