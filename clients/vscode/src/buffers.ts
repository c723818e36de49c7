// Answers the server's requests about buffers. VS Code reloads those without changes by itself.
import * as vscode from "vscode";
import type { LanguageClient } from "vscode-languageclient/node";
import { problemsIn } from "./lookUps";

export function serveBuffers(client: LanguageClient): void {
  const uriOf = (document: vscode.TextDocument) => client.code2ProtocolConverter.asUri(document.uri);
  const unsaved = () => vscode.workspace.textDocuments.filter((document) => document.isDirty);
  client.onRequest("pacenote/unsaved", () => ({ uris: unsaved().map(uriOf) }));
  client.onRequest("pacenote/diagnostics", ({ uri }: { uri: string }) => ({
    items: problemsIn(client.protocol2CodeConverter.asUri(uri)).map(({ range, message }) => ({
      line: range.start.line,
      message,
    })),
  }));
  client.onRequest("pacenote/save", async ({ uris }: { uris: string[] }) => {
    for (const document of unsaved()) if (uris.includes(uriOf(document))) await document.save();
    return null;
  });
}
