// The list of a project's stored chats, from which one can be opened or deleted.
import * as vscode from "vscode";
import { placeOf } from "./openChat";

export interface StoredChat {
  id: string;
  title: string;
  uri: string;
  firstLine: number;
  lastLine: number;
  updated: string;
}

const DELETE = { iconPath: new vscode.ThemeIcon("trash"), tooltip: "Delete this chat" };

/** Gives the id of the chat to open. */
export function pickChat(chats: StoredChat[], remove: (id: string) => Promise<void>): Promise<string | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { id: string }>();
  picker.placeholder = chats.length ? "Open a chat" : "This project has no chats yet";
  picker.matchOnDetail = true;
  picker.items = chats.map(({ id, title, uri, firstLine, lastLine, updated }) => ({
    id,
    label: title.replaceAll("$(", "\\$("), // or it would be drawn as an icon
    description: new Date(updated).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    detail: uri ? placeOf(vscode.Uri.parse(uri), firstLine, lastLine) : undefined,
    buttons: [DELETE],
  }));
  picker.show();
  return new Promise<string | undefined>((resolve, reject) => {
    picker.onDidTriggerItemButton(({ item }) => {
      remove(item.id).then(() => (picker.items = picker.items.filter((other) => other !== item)), reject);
    });
    picker.onDidAccept(() => {
      resolve(picker.activeItems[0]?.id);
    });
    picker.onDidHide(() => {
      resolve(undefined);
    });
  }).finally(() => {
    picker.dispose();
  });
}
