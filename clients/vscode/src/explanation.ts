import * as vscode from "vscode";
import type { Server } from "./server";

const PAGE = vscode.Uri.from({ scheme: "pacenote", path: "/Why this suggestion" });

/** Why the last suggestion, or why none, as a read-only page of plain text. */
export class Explanations implements vscode.Disposable {
  private text = "";
  private readonly changed = new vscode.EventEmitter<vscode.Uri>();
  private readonly provider = vscode.workspace.registerTextDocumentContentProvider(PAGE.scheme, {
    onDidChange: this.changed.event,
    provideTextDocumentContent: () => this.text,
  });

  constructor(private readonly server: Server) {}

  async open(): Promise<void> {
    this.text = (await this.server.request<{ text: string }>("pacenote/explain")).text;
    this.changed.fire(PAGE);
    const page = await vscode.languages.setTextDocumentLanguage(
      await vscode.workspace.openTextDocument(PAGE),
      "plaintext",
    );
    await vscode.window.showTextDocument(page, { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true });
  }

  dispose(): void {
    this.provider.dispose();
    this.changed.dispose();
  }
}
