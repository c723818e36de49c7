// The side bar's view, whose page is in `view/`. Comment threads can neither scroll to what is new nor keep the focus.
import * as vscode from "vscode";
import type { FromPage, ToPage } from "./chatMessages";

const ID = "pacenote.chatView";

export class ChatView implements vscode.WebviewViewProvider, vscode.Disposable {
  private readonly received = new vscode.EventEmitter<FromPage>();
  readonly onDidReceive = this.received.event;
  private readonly registration = vscode.window.registerWebviewViewProvider(ID, this, {
    webviewOptions: { retainContextWhenHidden: true }, // with what has been typed in it
  });
  private view?: vscode.WebviewView;
  private isReady = false;

  constructor(private readonly extension: vscode.Uri) {}

  get isVisible(): boolean {
    return this.view?.visible ?? false;
  }

  resolveWebviewView(view: vscode.WebviewView): void {
    const { webview } = (this.view = view);
    const folder = vscode.Uri.joinPath(this.extension, "dist/view");
    const address = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(folder, name)).toString();
    webview.options = { enableScripts: true, localResourceRoots: [folder] };
    webview.onDidReceiveMessage((message: FromPage) => {
      this.isReady ||= message.kind === "ready";
      this.received.fire(message);
    });
    view.onDidDispose(() => {
      [this.view, this.isReady] = [undefined, false];
    });
    webview.html = `<!doctype html><html lang="en"><meta charset="utf-8">
      <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}">
      <link rel="stylesheet" href="${address("chat.css")}">
      <button id="place" title="Go to these lines"></button>
      <main><p id="welcome">Select some code and ask below.</p><div id="hints"></div>
        <div id="entries" role="log"></div><div id="queue"></div></main>
      <p id="refusal" role="alert"></p>
      <p id="activity"><span id="status" role="status"></span><button id="stop">Stop</button></p>
      <textarea id="input" rows="2" aria-label="Message" placeholder="Ask, or use a /command or an @file"></textarea>
      <script src="${address("chat.js")}"></script></html>`;
  }

  /** A page that is still loading misses this, and gets the whole chat once it is ready. */
  post(message: ToPage): void {
    if (this.isReady) void this.view?.webview.postMessage(message);
  }

  /** Leaves the focus where it is. */
  async show(): Promise<void> {
    const loading = this.isReady ? undefined : this.next("ready");
    if (!this.isVisible) await vscode.commands.executeCommand(`${ID}.focus`, { preserveFocus: true });
    await loading;
  }

  /** The page takes the focus itself, since VS Code's own way loses the keys that are typed meanwhile. */
  async focus(): Promise<void> {
    await this.show();
    this.post({ kind: "focus" });
    await this.next("focused");
  }

  dispose(): void {
    this.registration.dispose();
    this.received.dispose();
  }

  private next(kind: FromPage["kind"]): Promise<void> {
    return new Promise((resolve) => {
      const listener = this.onDidReceive((message) => {
        if (message.kind !== kind) return;
        listener.dispose();
        resolve();
      });
    });
  }
}
