// Catches the keys that follow Alt+I before the chat's input exists.
//
// An extension runs in another process, so keys go on reaching the file until it has answered. The key binding
// therefore starts with VS Code's own commands, which move the focus at once to an empty editor below the file.
import * as vscode from "vscode";

const LANGUAGE = "pacenote-message";
// As in the key binding.
const OPEN = [
  "workbench.action.newGroupBelow",
  { command: "workbench.action.files.newUntitledFile", args: { languageId: LANGUAGE } },
];

export function isTypeAhead(document: vscode.TextDocument): boolean {
  return document.languageId === LANGUAGE;
}

export function shownTypeAhead(): vscode.TextDocument | undefined {
  return vscode.window.visibleTextEditors.find(({ document }) => isTypeAhead(document))?.document;
}

export async function openTypeAhead(): Promise<vscode.TextDocument> {
  if (!shownTypeAhead()) await vscode.commands.executeCommand("runCommands", { commands: OPEN });
  const document = shownTypeAhead();
  if (!document) throw new Error("The chat's input could not be opened.");
  return document;
}

/** Gives what was typed in it. It is emptied first, or VS Code would offer to save it. */
export async function closeTypeAhead(document: vscode.TextDocument): Promise<string> {
  let text = "";
  await change(document, (edit) => {
    text = document.getText();
    edit.delete(document.uri, new vscode.Range(document.positionAt(0), document.positionAt(text.length)));
  });
  const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
  const uri = document.uri.toString();
  const own = tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri);
  await vscode.window.tabGroups.close(own, true);
  return text;
}

export async function prepend(document: vscode.TextDocument, text: string): Promise<void> {
  await change(document, (edit) => {
    edit.insert(document.uri, document.positionAt(0), text);
  });
}

/** VS Code refuses an edit that a key has overtaken, so it is made anew for as long as that is the cause. */
async function change(document: vscode.TextDocument, fill: (edit: vscode.WorkspaceEdit) => void): Promise<void> {
  for (let version = 0; version !== document.version && !document.isClosed; ) {
    const edit = new vscode.WorkspaceEdit();
    version = document.version;
    fill(edit);
    if (await vscode.workspace.applyEdit(edit)) return;
  }
}
