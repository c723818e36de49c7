// Chats and the agent: opens them, and forwards what the user types and clicks.
import * as vscode from "vscode";
import { ChatThread, type ChatChange, type Drawn } from "./chatThread";
import type { Server } from "./server";

const COMPARED = "pacenote-edit";

export class Chats implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("pacenote", "Pacenote");
  private readonly threads = new Map<string, ChatThread>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    const hint = "Ask, or use /explain, /fix, /refactor, /doc, /test, /agent or @file";
    this.controller.options = { prompt: "Follow up…", placeHolder: hint };
    const commands = {
      chat: () => this.open(),
      agent: () => this.askForTask(),
      undo: () => this.undo(),
      chatSend: ({ thread, text }: vscode.CommentReply) => this.say(this.own(thread), text),
      chatStop: (thread: vscode.CommentThread) => server.request("pacenote/chatStop", { chat: this.own(thread).chat }),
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

  private async open(): Promise<ChatThread> {
    const editor = vscode.window.activeTextEditor;
    const cursor = this.server.cursorIn(editor);
    if (!editor || !cursor) throw new Error("Open a file first, and check that Pacenote is running.");
    const { start, end } = editor.selection;
    const range = this.server.client?.code2ProtocolConverter.asRange(editor.selection);
    const { chat } = await this.server.request<{ chat: string }>("pacenote/chatOpen", { ...cursor, range });
    const last = end.line > start.line && !end.character ? end.line - 1 : end.line;
    return this.adopt(chat, editor.document.uri, new vscode.Range(start.line, 0, last, 0));
  }

  private adopt(id: string, uri: vscode.Uri, range: vscode.Range): ChatThread {
    for (const unused of this.threads.values()) if (!unused.thread.comments.length) this.close(unused);
    const chat = new ChatThread(id, this.controller.createCommentThread(uri, range, []));
    this.threads.set(id, chat);
    return chat;
  }

  private async askForTask(): Promise<void> {
    const task = await vscode.window.showInputBox({ prompt: "What should the agent do?" });
    if (task) await this.say(await this.open(), `/agent ${task}`);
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
