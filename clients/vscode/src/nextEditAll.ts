// Lists every place of one change, and applies those that the user leaves ticked, as one edit.
import * as vscode from "vscode";
import type { LanguageClient, TextEdit } from "vscode-languageclient/node";

export interface Place {
  uri: string;
  edits: TextEdit[];
  /** The lines that the edits touch, as the server read them. */
  before: string[];
  preview: string;
}

type Converter = LanguageClient["protocol2CodeConverter"];

export async function applyAll(places: Place[], converter: Converter): Promise<void> {
  if (!places.length) return;
  const items = places.map((place) => {
    const [uri, row] = [converter.asUri(place.uri), place.edits[0]?.range.start.line ?? 0];
    const description = withoutIcons(`${vscode.workspace.asRelativePath(uri)}:${String(row + 1)}`);
    const detail = withoutIcons(`was: ${place.before.map((line) => line.trim()).join(" ")}`);
    return { label: withoutIcons(place.preview), description, detail, picked: true, place, uri, row };
  });
  const title = `Apply all ${String(items.length)} next edits`;
  const options = { title, canPickMany: true, matchOnDescription: true } as const;
  const chosen = (await vscode.window.showQuickPick(items, options)) ?? [];
  const documents = await Promise.all(chosen.map(async ({ uri }) => vscode.workspace.openTextDocument(uri)));
  const edit = new vscode.WorkspaceEdit();
  for (const [index, { place, uri, row }] of chosen.entries()) {
    const document = documents[index];
    if (!document || !holds(document, row, place.before)) {
      const message = "Pacenote: A file has changed since the list was made, so nothing was applied.";
      void vscode.window.showWarningMessage(message);
      return;
    }
    for (const { range, newText } of place.edits) edit.replace(uri, converter.asRange(range), newText);
  }
  await vscode.workspace.applyEdit(edit);
}

function holds(document: vscode.TextDocument, row: number, lines: string[]): boolean {
  return lines.every((line, n) => row + n < document.lineCount && document.lineAt(row + n).text === line);
}

function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}
