// Chats and the agent: opens them, shows one at a time, and forwards what the user types and clicks.
import * as vscode from "vscode";
import { pickChat, type StoredChat } from "./chatList";
import type { ChatChange, FromPage } from "./chatMessages";
import type { ChatView } from "./chatView";
import { OpenChat, type Opened } from "./openChat";
import type { Server } from "./server";
import type { StatusItem } from "./status";
import { closeTypeAhead, isTypeAhead, openTypeAhead } from "./typeAhead";

const COMPARED = "pacenote-edit";
const OWN_SCHEMES = ["output", "pacenote", COMPARED];

export class Chats implements vscode.Disposable {
  private readonly chats = new Set<OpenChat>();
  private readonly subscriptions: vscode.Disposable;
  private shown?: OpenChat;
  private made = 0;
  /** The editor that was last active on one of the user's own documents. */
  private lastEditor = vscode.window.visibleTextEditors.find(isSource);

  constructor(
    private readonly server: Server,
    private readonly view: ChatView,
    private readonly status: StatusItem,
  ) {
    const commands = {
      chat: () => openTypeAhead().then(() => this.begin()),
      chatKeyPressed: () => this.begin(),
      newChat: () => this.enter(this.open(this.source)),
      chats: () => this.list(),
      showQuestion: () => this.enter([...this.chats].find((chat) => chat.isWaiting) ?? this.shown),
      agent: () => this.askForTask(),
      undo: () => this.takeBack("pacenote/undo"),
      redo: () => this.takeBack("pacenote/redo"),
    };
    this.subscriptions = vscode.Disposable.from(
      view,
      view.onDidReceive((message) => this.receive(message).catch(complain)),
      vscode.window.onDidChangeActiveTextEditor((editor) => {
        if (editor && isSource(editor)) this.lastEditor = editor;
      }),
      vscode.workspace.registerTextDocumentContentProvider(COMPARED, { provideTextDocumentContent: this.side }),
      ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pacenote.${name}`, run)),
    );
  }

  /** A code action starts a chat that the client has not heard of. */
  readonly changed = (change: ChatChange): void => {
    const known = this.named(change.chat);
    if (!known && !change.entries.length) return;
    const chat = known ?? this.add(change.chat);
    const hasNewQuestion = change.waiting && !chat.isWaiting;
    chat.update(change);
    if (chat === this.shown) this.view.post(chat.drawing(change.entries));
    if (!known) this.show(chat);
    if (!known || (hasNewQuestion && chat === this.shown)) void this.view.show();
    this.reportQuestions();
  };

  /** Chats end with their server. The one in view is opened again from disk by the next. */
  readonly restarted = (): void => {
    const earlier = [...this.chats].filter((chat) => chat.id);
    for (const chat of earlier) this.chats.delete(chat);
    if (this.shown?.id) this.show(this.shown.entries.length ? this.reopen(this.shown.id) : undefined);
    this.reportQuestions();
  };

  dispose(): void {
    this.subscriptions.dispose();
  }

  private get source(): vscode.TextEditor | undefined {
    return this.lastEditor?.document.isClosed ? undefined : this.lastEditor;
  }

  /** For Alt+I, once the type-ahead editor is open. It never waits for the server. */
  private async begin(): Promise<void> {
    const source = this.source;
    await this.enter([...this.chats].reverse().find((chat) => source && chat.isAbout(source)) ?? this.open(source));
  }

  private async enter(chat: OpenChat | undefined): Promise<void> {
    this.show(chat);
    await this.view.focus();
    this.view.post({ kind: "typed", parts: await closeTypeAhead() });
  }

  private show(chat: OpenChat | undefined): void {
    const earlier = this.shown;
    this.shown = chat;
    if (earlier && earlier !== chat && !earlier.isUsed) this.close(earlier);
    this.draw();
  }

  private draw(): void {
    const chat = this.shown ?? new OpenChat(0);
    this.view.post(chat.drawing(chat.entries));
  }

  private open(editor: vscode.TextEditor | undefined): OpenChat {
    const selection = editor?.selection; // now, since the server may take a while to start
    return this.opened(this.add("", editor), async () => {
      const range = selection && (await this.server.started()).code2ProtocolConverter.asRange(selection);
      return { ...this.server.cursorIn(editor), range };
    });
  }

  private reopen(id: string): OpenChat {
    const chat = this.add(id);
    chat.isUsed = true;
    return this.opened(chat, () => Promise.resolve({ id }));
  }

  private opened(chat: OpenChat, params: () => Promise<object>): OpenChat {
    chat.opening = params().then(async (about) => {
      ({ chat: chat.id, commands: chat.commands } = await this.server.request<Opened>("pacenote/chatOpen", about));
      if (chat === this.shown) this.view.post(chat.drawing([]));
    });
    chat.opening.catch((error: unknown) => {
      this.chats.delete(chat);
      complain(error);
    });
    return chat;
  }

  private add(id: string, editor?: vscode.TextEditor): OpenChat {
    const chat = new OpenChat(++this.made, editor);
    chat.id = id;
    this.chats.add(chat);
    return chat;
  }

  private close(chat: OpenChat): void {
    this.chats.delete(chat);
    chat.opening.then(() => this.server.request("pacenote/chatClose", { chat: chat.id })).catch(() => undefined);
  }

  private async list(): Promise<void> {
    const remove = async (id: string) => {
      await this.server.request("pacenote/chatDelete", { chat: id });
      const chat = this.named(id);
      if (chat) this.chats.delete(chat);
      if (chat === this.shown) this.show(undefined);
      this.reportQuestions();
    };
    await this.server.started();
    const { chats } = await this.server.request<{ chats: StoredChat[] }>(
      "pacenote/chats",
      this.server.cursorIn(this.source),
    );
    const id = await pickChat(chats, remove);
    if (id) await this.enter(this.named(id) ?? this.reopen(id));
  }

  private async receive(message: FromPage): Promise<void> {
    const chat = this.shown;
    if (message.kind === "ready") this.draw();
    else if (message.kind === "say") await this.say(message.text);
    else if (message.kind === "leave") await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
    else if (!chat) return;
    else if (message.kind === "act") await this.server.request("pacenote/chatAct", { ...message, chat: chat.id });
    else if (message.kind === "stop") await this.server.request("pacenote/chatStop", { chat: chat.id });
    else if (message.kind === "compare") await compare(chat, message.index);
    else if (message.kind === "reveal" && chat.uri)
      await vscode.window.showTextDocument(chat.uri, { selection: chat.lines.with({ end: chat.lines.start }) });
  }

  /** A message that is refused goes back into the input. */
  private async say(text: string): Promise<void> {
    const chat = this.shown && this.chats.has(this.shown) ? this.shown : this.open(this.source);
    chat.isUsed = true;
    if (chat !== this.shown) this.show(chat);
    try {
      await chat.opening;
      const diagnostics = (chat.uri ? vscode.languages.getDiagnostics(chat.uri) : []).map(({ range, message }) => ({
        range: this.server.client?.code2ProtocolConverter.asRange(range),
        message,
      }));
      await this.server.request("pacenote/chatSay", { chat: chat.id, text, diagnostics });
    } catch (error) {
      this.view.post({ kind: "refused", key: chat.key, text, reason: messageOf(error) });
    }
  }

  private async askForTask(): Promise<void> {
    const task = await vscode.window.showInputBox({ prompt: "What should the agent do?", ignoreFocusOut: true });
    if (!task) return;
    await this.enter(this.open(this.source));
    await this.say(`/agent ${task}`);
  }

  private async takeBack(method: string): Promise<void> {
    const { text } = await this.server.request<{ text: string }>(method, this.server.cursorIn(this.source));
    void vscode.window.showInformationMessage(text.replaceAll("](", "] (")); // a file's name must not become a link
  }

  private readonly side = (uri: vscode.Uri): string | undefined => {
    const [chat, index, side] = JSON.parse(uri.query) as [string, number, "before" | "after"];
    return this.named(chat)?.entries[index]?.comparison?.[side];
  };

  private reportQuestions(): void {
    this.status.showQuestion([...this.chats].some((chat) => chat.isWaiting));
  }

  private named(id: string): OpenChat | undefined {
    return [...this.chats].find((chat) => chat.id === id);
  }
}

async function compare(chat: OpenChat, index: number): Promise<void> {
  const name = chat.entries[index]?.comparison?.name ?? "";
  const sides = ["before", "after"].map((side) =>
    vscode.Uri.from({ scheme: COMPARED, path: `/${name}`, query: JSON.stringify([chat.id, index, side]) }),
  );
  await vscode.commands.executeCommand("vscode.diff", ...sides, `${name}: Pacenote's edit`);
}

function isSource({ document }: vscode.TextEditor): boolean {
  return !isTypeAhead(document) && !OWN_SCHEMES.includes(document.uri.scheme);
}

function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function complain(error: unknown): void {
  void vscode.window.showErrorMessage(messageOf(error).replaceAll("](", "] ("));
}
