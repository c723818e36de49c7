import { execFile } from "node:child_process";
import { homedir } from "node:os";
import { promisify } from "node:util";
import * as vscode from "vscode";
import { LanguageClient, RevealOutputChannelOn, type StaticFeature } from "vscode-languageclient/node";
import { StatusItem, type Status } from "./status";
import { GrowingSuggestion, type SuggestionChange } from "./suggestion";

let client: LanguageClient | undefined;

const streaming: StaticFeature = {
  fillClientCapabilities(capabilities) {
    capabilities.experimental = { pacenote: { streaming: true } };
  },
  initialize: () => undefined,
  getState: () => ({ kind: "static" }),
  clear: () => undefined,
};

export function activate(context: vscode.ExtensionContext): void {
  const status = new StatusItem();
  const suggestion = new GrowingSuggestion();
  const log = vscode.window.createOutputChannel("Pacenote", { log: true });
  let starting = start(status, suggestion, log);
  const restart = () => (starting = starting.then(deactivate).then(() => start(status, suggestion, log)));
  context.subscriptions.push(
    status,
    log,
    vscode.commands.registerCommand("pacenote.restart", restart),
    vscode.commands.registerCommand("pacenote.dismiss", async () => {
      await suggestion.dismiss();
      await client?.sendNotification("pacenote/dismiss", {});
    }),
    vscode.commands.registerCommand("pacenote.acceptAfterRedraw", () => suggestion.acceptAfterRedraw()),
    vscode.window.onDidChangeActiveTextEditor(reportCursor),
    vscode.window.onDidChangeTextEditorSelection(reportCursor),
    vscode.workspace.onDidChangeConfiguration((change) => {
      if (change.affectsConfiguration("pacenote")) void restart();
    }),
  );
}

export async function deactivate(): Promise<void> {
  const stopping = client;
  client = undefined;
  await stopping?.dispose().catch(() => undefined); // a server that does not answer is killed anyway
}

/** So that the server can have the prompt read before typing starts. */
function reportCursor(): void {
  const editor = vscode.window.activeTextEditor;
  if (!client || !editor?.selection.isEmpty) return;
  const place = client.code2ProtocolConverter.asTextDocumentPositionParams(editor.document, editor.selection.active);
  client.sendNotification("pacenote/cursorMoved", place).catch(() => undefined); // the server may be restarting
}

async function start(status: StatusItem, suggestion: GrowingSuggestion, log: vscode.LogOutputChannel): Promise<void> {
  const settings = vscode.workspace.getConfiguration("pacenote");
  const command = settings.get("path", "pacenote");
  const model = settings.get<string>("model", "");
  const fresh: LanguageClient = new LanguageClient(
    "pacenote",
    "Pacenote",
    // Not in the workspace, where Windows would look for the program first.
    { command, args: ["lsp"], options: { cwd: homedir() } },
    {
      documentSelector: [{ scheme: "file" }, { scheme: "untitled" }, { scheme: "vscode-notebook-cell" }],
      initializationOptions: { settings: model ? { completion: { model } } : {} },
      outputChannel: log,
      revealOutputChannelOn: RevealOutputChannelOn.Never,
      middleware: { provideInlineCompletionItems: suggestion.provide },
    },
  );
  fresh.registerFeature(streaming);
  fresh.onNotification("pacenote/status", (current: Status) => {
    status.show(current);
  });
  fresh.onNotification("pacenote/suggestionChanged", (change: SuggestionChange) => suggestion.changed(change, fresh));
  status.show({ state: "loading", message: "Starting the server.", model: "" });
  try {
    await promisify(execFile)(command, ["--version"], { cwd: homedir() }); // the library would raise several pop-ups
    await fresh.start();
    client = fresh;
    reportCursor();
    status.show(await fresh.sendRequest<Status>("pacenote/status", {}));
  } catch (error) {
    log.error(String(error));
    const message = `Cannot run "${command}". Install Pacenote, or give the program's full path in pacenote.path.`;
    status.show({ state: "error", message, model: "" });
    void vscode.window.showWarningMessage(message);
  }
}
