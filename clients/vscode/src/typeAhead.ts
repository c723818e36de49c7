// Catches the keys that follow Alt+I before the chat's input has the focus.
//
// An extension runs in another process, so keys go on reaching the file until it has answered. The key binding
// therefore starts with VS Code's own commands, which move the focus at once to an empty editor below the file.
import * as vscode from "vscode";

const LANGUAGE = "pacenote-message";
// These two are as in the key bindings. Enter types a mark there, which keeps its place among the other keys.
const OPEN = [
  "workbench.action.newGroupBelow",
  { command: "workbench.action.files.newUntitledFile", args: { languageId: LANGUAGE } },
];
const ENTER = "\u2063";

export function isTypeAhead(document: vscode.TextDocument): boolean {
  return document.languageId === LANGUAGE;
}

export async function openTypeAhead(): Promise<void> {
  if (!vscode.window.visibleTextEditors.some(({ document }) => isTypeAhead(document)))
    await vscode.commands.executeCommand("runCommands", { commands: OPEN });
}

/** Gives what was typed, split at each Enter. */
export async function closeTypeAhead(): Promise<string[]> {
  let typed = "";
  for (const document of vscode.workspace.textDocuments.filter(isTypeAhead)) {
    typed += await empty(document); // or VS Code would offer to save it
    const tabs = vscode.window.tabGroups.all.flatMap((group) => group.tabs);
    const uri = document.uri.toString();
    const own = tabs.filter(({ input }) => input instanceof vscode.TabInputText && input.uri.toString() === uri);
    await vscode.window.tabGroups.close(own, true);
  }
  return typed.split(ENTER);
}

/** VS Code refuses an edit that a key has overtaken, so it is made anew for as long as that is the cause. */
async function empty(document: vscode.TextDocument): Promise<string> {
  let text = "";
  for (let version = 0; version !== document.version && !document.isClosed;) {
    const edit = new vscode.WorkspaceEdit();
    [version, text] = [document.version, document.getText()];
    edit.delete(document.uri, new vscode.Range(document.positionAt(0), document.positionAt(text.length)));
    if (await vscode.workspace.applyEdit(edit)) break;
  }
  return text;
}
