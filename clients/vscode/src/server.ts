// The language server, and what the user has told it, which outlasts a restart.
import { homedir } from "node:os";
import * as vscode from "vscode";
import {
  CloseAction,
  LanguageClient,
  RevealOutputChannelOn,
  State,
  type ErrorHandler,
  type InlineCompletionItem,
  type Middleware,
  type Position,
  type StaticFeature,
} from "vscode-languageclient/node";
import { serveBuffers } from "./buffers";
import type { ChatChange } from "./chatMessages";
import { CAN_REDRAW_IN_PLACE } from "./inPlace";
import { Installation } from "./install";
import { serveLookUps } from "./lookUps";
import { Program } from "./program";
import { completionSettings, settings } from "./settings";
import type { Status, StatusItem } from "./status";

export interface SuggestionChange {
  textDocument: { uri: string; version: number };
  position: Position;
  items: InlineCompletionItem[];
}

interface Listeners {
  provide: Middleware["provideInlineCompletionItems"];
  changed: (change: SuggestionChange, client: LanguageClient) => Promise<void>;
  chatChanged: (change: ChatChange) => void;
  restarted: () => void;
}

const DOCUMENTS = [{ scheme: "file" }, { scheme: "untitled" }, { scheme: "vscode-notebook-cell" }];
const MINUTE = 60_000;
const STOPPED = "The server stopped; the log has the cause. Run Pacenote: Restart the Server.";

const abilities: StaticFeature = {
  fillClientCapabilities(capabilities) {
    const always = { chat: true, lookUp: true, diagnostics: true, editsInOtherFiles: true };
    const pacenote = { streaming: CAN_REDRAW_IN_PLACE, ...always };
    capabilities.experimental = { pacenote };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export class Server implements vscode.Disposable {
  readonly log = vscode.window.createOutputChannel("Pacenote", { log: true });
  private readonly reconfigured = new vscode.EventEmitter<void>();
  /** Fires on a pause or a change of settings, after which what is on screen may no longer be wanted. */
  readonly onDidReconfigure = this.reconfigured.event;
  private readonly subscriptions: vscode.Disposable;
  private readonly program: Program;
  private latest?: LanguageClient;
  private listeners?: Listeners;
  private starting = Promise.resolve();
  private pausedUntil = 0;

  constructor(
    context: vscode.ExtensionContext,
    private readonly status: StatusItem,
  ) {
    this.program = new Program(new Installation(context, this.log), status);
    this.subscriptions = vscode.Disposable.from(
      this.log,
      this.reconfigured,
      vscode.window.onDidChangeActiveTextEditor(this.reportFocus),
      vscode.window.onDidChangeTextEditorSelection(this.reportCursor),
      vscode.workspace.onDidGrantWorkspaceTrust(() => this.restart()),
      vscode.workspace.onDidChangeConfiguration((change) => {
        if (change.affectsConfiguration("pacenote.path")) void this.restart();
        else if (change.affectsConfiguration("pacenote")) this.sendSettings();
      }),
    );
  }

  /** Undefined unless it is running. */
  get client(): LanguageClient | undefined {
    return this.latest?.state === State.Running ? this.latest : undefined;
  }

  start(listeners: Listeners): void {
    this.listeners = listeners;
    void this.restart();
  }

  restart({ mayInstall = false } = {}): Promise<void> {
    return (this.starting = this.starting.then(() => this.stop()).then(() => this.launch(mayInstall)));
  }

  async stop(): Promise<void> {
    const stopping = this.latest;
    this.latest = undefined;
    await stopping?.dispose().catch(() => undefined); // a server that does not answer is killed anyway
  }

  dispose(): void {
    this.subscriptions.dispose();
  }

  /** For the user's own commands: VS Code shows them what is thrown. */
  async request<Result>(method: string, params: object = {}): Promise<Result> {
    return (await this.started()).sendRequest<Result>(method, params);
  }

  async started(): Promise<LanguageClient> {
    await this.starting;
    if (!this.client) throw new Error(`Pacenote is not running. ${this.status.current.message}`);
    return this.client;
  }

  notify(method: string, params: object): void {
    this.client?.sendNotification(method, params).catch(() => undefined); // the server may be stopping
  }

  /** Infinity lasts until `resume`. */
  async pause(minutes: number): Promise<void> {
    await this.request("pacenote/pause", pauseParams(minutes));
    this.pausedUntil = Date.now() + minutes * MINUTE;
    this.reconfigured.fire();
  }

  async resume(): Promise<void> {
    this.pausedUntil = 0;
    await this.request("pacenote/resume");
  }

  /** Undefined if the server does not know that editor's document. */
  cursorIn(editor: vscode.TextEditor | undefined): object | undefined {
    if (!editor || !vscode.languages.match(DOCUMENTS, editor.document)) return undefined;
    return this.client?.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
  }

  private readonly reportFocus = (): void => {
    const cursor = this.cursorIn(vscode.window.activeTextEditor);
    if (cursor) this.notify("textDocument/didFocus", cursor);
    this.reportCursor();
  };

  /** Reports the cursor, so that the model can read its prompt before typing starts. */
  private readonly reportCursor = (): void => {
    const editor = vscode.window.activeTextEditor;
    const cursor = editor?.selection.isEmpty && this.cursorIn(editor);
    if (cursor) this.notify("pacenote/cursorMoved", cursor);
  };

  private sendSettings(): void {
    this.reconfigured.fire();
    this.notify("workspace/didChangeConfiguration", { settings: { pacenote: { completion: completionSettings() } } });
    this.client
      ?.sendRequest<Status>("pacenote/selectModel", { name: settings().get("model") })
      .then(this.status.show, this.note);
  }

  private async launch(mayInstall: boolean): Promise<void> {
    this.status.report("loading", "Starting the server.");
    try {
      const command = await this.program.find(mayInstall);
      if (!command) return;
      await (this.latest = this.create(command)).start();
      this.reportFocus();
    } catch (error) {
      this.note(error);
      this.status.report("error", STOPPED);
    }
  }

  private create(command: string): LanguageClient {
    const client = new LanguageClient(
      "pacenote",
      "Pacenote",
      // Not in the workspace, where Windows would look for the program first.
      { command, args: ["lsp"], options: { cwd: homedir() } },
      {
        documentSelector: DOCUMENTS,
        initializationOptions: { workspace: { trusted: vscode.workspace.isTrusted } },
        outputChannel: this.log,
        revealOutputChannelOn: RevealOutputChannelOn.Never,
        middleware: { provideInlineCompletionItems: this.listeners?.provide },
        errorHandler: {
          error: (...details) => crashes.error(...details),
          closed: async () => {
            const verdict = await crashes.closed();
            if (verdict.action === CloseAction.Restart) this.status.report("loading", "Starting the server again.");
            else this.status.report("error", STOPPED);
            return verdict;
          },
        },
      },
    );
    const crashes: ErrorHandler = client.createDefaultErrorHandler(); // it starts the server again, a few times
    client.registerFeature(abilities);
    serveBuffers(client);
    serveLookUps(client);
    client.onNotification("pacenote/chatChanged", (change: ChatChange) => this.listeners?.chatChanged(change));
    client.onNotification("pacenote/status", this.status.show);
    client.onNotification("pacenote/suggestionChanged", (change: SuggestionChange) =>
      this.listeners?.changed(change, client),
    );
    client.onDidChangeState(({ newState }) => {
      if (newState !== State.Running || client !== this.latest) return;
      this.tellAgain();
      this.listeners?.restarted();
    });
    return client;
  }

  private tellAgain(): void {
    const minutes = (this.pausedUntil - Date.now()) / MINUTE;
    if (minutes > 0) this.client?.sendRequest("pacenote/pause", pauseParams(minutes)).catch(this.note);
    this.sendSettings();
  }

  private readonly note = (error: unknown): void => {
    this.log.error(String(error));
  };
}

function pauseParams(minutes: number): object {
  return minutes === Infinity ? {} : { minutes };
}
