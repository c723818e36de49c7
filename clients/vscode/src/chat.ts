// Chats and the agent: opens them, and forwards what the user types and clicks.
import * as vscode from "vscode";
import { ChatKey, complain, type Choice } from "./chatKey";
import { ChatThread, type ChatChange, type Drawn } from "./chatThread";
import type { Server } from "./server";

const COMPARED = "pacenote-edit";

export class Chats implements vscode.Disposable {
  private readonly controller = vscode.comments.createCommentController("pacenote", "Pacenote");
  private readonly threads = new Set<ChatThread>();
  private readonly subscriptions: vscode.Disposable;

  constructor(private readonly server: Server) {
    const hint = "Ask, or use /explain, /fix, /refactor, /doc, /test, /review, /agent or @file";
    this.controller.options = { prompt: "Follow up…", placeHolder: hint };
    const key = new ChatKey({
      choices: (source) => this.choices(source),
      open: (source) => this.say.bind(this, this.open(source)),
    });
    const commands = {
      chat: () => key.run(),
      chatKeyPressed: () => key.pressed(),
      chatKeyEntered: () => key.entered(),
      agent: () => this.askForTask(),
      undo: () => this.takeBack("pacenote/undo"),
      redo: () => this.takeBack("pacenote/redo"),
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
      key,
      vscode.workspace.registerTextDocumentContentProvider(COMPARED, { provideTextDocumentContent: this.side }),
      ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pacenote.${name}`, run)),
    );
  }

  readonly changed = (change: ChatChange): void => {
    const range = new vscode.Range(change.firstLine, 0, change.lastLine, 0);
    const known = this.named(change.chat);
    if (!known && !change.entries.length) return;
    const chat = known ?? this.adopt(Promise.resolve(change.chat), vscode.Uri.parse(change.uri), range);
    if (change.waiting && !chat.isWaiting) void this.callBack(chat.thread);
    chat.update(change);
  };

  /** They end with the server. */
  readonly forget = (): void => {
    for (const chat of this.threads) this.close(chat);
  };

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** A list cuts its rows short, so a command is left to the thread, which shows all of it. */
  private choices(source: vscode.TextEditor): Choice[] {
    const uri = source.document.uri.toString();
    return [...this.threads]
      .filter(({ thread }) => thread.uri.toString() === uri)
      .flatMap(({ chat, entries }) =>
        entries.flatMap(({ draft, actions, markdown }) =>
          (draft === undefined ? actions : []).map(({ id, title }) => ({
            label: title,
            detail: markdown.replace(/```+sh\n[^]*/, "").replace(/```+\w*|\s+/g, " "),
            run: () => this.server.request("pacenote/chatAct", { chat, action: id }),
          })),
        ),
      );
  }

  private open(editor: vscode.TextEditor | undefined): ChatThread {
    if (!editor) throw new Error("Open a file first.");
    const { document, selection } = editor;
    const opening = this.server.started().then(async (client) => {
      const about = { ...this.server.cursorIn(editor), range: client.code2ProtocolConverter.asRange(selection) };
      return (await this.server.request<{ chat: string }>("pacenote/chatOpen", about)).chat;
    });
    return this.adopt(opening, document.uri, selection);
  }

  private adopt(id: Promise<string>, uri: vscode.Uri, range: vscode.Range): ChatThread {
    for (const earlier of this.threads) {
      const { thread } = earlier;
      const isInTheWay = thread.uri.toString() === uri.toString() && thread.range.end.line === range.end.line;
      const hasWorkLeft = earlier.entries.some((entry) => entry.comparison ?? entry.draft);
      if (isInTheWay && thread.contextValue !== "busy" && !hasWorkLeft) this.close(earlier);
    }
    const chat = new ChatThread(id, this.controller.createCommentThread(uri, range, []));
    this.threads.add(chat);
    id.catch(complain);
    return chat;
  }

  private async askForTask(): Promise<void> {
    const chat = this.open(vscode.window.activeTextEditor);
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
      await this.server.request("pacenote/chatSay", { chat: await chat.opened, text, diagnostics });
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
    const name = this.named(chat)?.entries[index]?.comparison?.name ?? "";
    const sides = ["before", "after"].map((side) =>
      vscode.Uri.from({ scheme: COMPARED, path: `/${name}`, query: JSON.stringify([chat, index, side]) }),
    );
    await vscode.commands.executeCommand("vscode.diff", ...sides, `${name}: Pacenote's edit`);
  }

  private readonly side = (uri: vscode.Uri): string | undefined => {
    const [chat, index, side] = JSON.parse(uri.query) as [string, number, "before" | "after"];
    return this.named(chat)?.entries[index]?.comparison?.[side];
  };

  private async takeBack(method: string): Promise<void> {
    const about = this.server.cursorIn(vscode.window.activeTextEditor);
    const { text } = await this.server.request<{ text: string }>(method, about);
    void vscode.window.showInformationMessage(text.replaceAll("](", "] (")); // a file's name must not become a link
  }

  /** A question in a thread that is out of sight would wait unseen. */
  private async callBack(thread: vscode.CommentThread): Promise<void> {
    thread.collapsibleState = vscode.CommentThreadCollapsibleState.Expanded;
    if (vscode.window.visibleTextEditors.some(({ document }) => document.uri.toString() === thread.uri.toString())) return;
    if (await vscode.window.showInformationMessage("Pacenote has a question.", "Show"))
      await vscode.window.showTextDocument(thread.uri, { selection: thread.range });
  }

  private named(id: string): ChatThread | undefined {
    return [...this.threads].find(({ chat }) => chat === id);
  }

  private own(thread: vscode.CommentThread): ChatThread {
    const found = [...this.threads].find((chat) => chat.thread === thread);
    if (!found) throw new Error("That chat has ended. Start another.");
    return found;
  }

  private close(chat: ChatThread): void {
    this.threads.delete(chat);
    chat.opened.then(
      (id) => {
        this.server.notify("pacenote/chatClose", { chat: id });
      },
      () => undefined,
    );
    chat.thread.dispose();
  }
}
