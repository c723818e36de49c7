import * as vscode from "vscode";
import { Chats } from "./chat";
import { ChatView } from "./chatView";
import { controls } from "./controls";
import { Explanations } from "./explanation";
import { GhostText } from "./ghostText";
import { InPlace } from "./inPlace";
import { NextEdit } from "./nextEdit";
import { Server } from "./server";
import { StatusItem } from "./status";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const status = new StatusItem();
  const running = (server = new Server(context, status));
  const inPlace = new InPlace(context.extension.id);
  const ghostText = new GhostText(running, inPlace);
  const nextEdit = new NextEdit(running);
  const explanations = new Explanations(running);
  const chats = new Chats(running, new ChatView(context.extensionUri), status);
  const commands: Record<string, () => unknown> = {
    ...controls(running, status),
    dismiss: () => ghostText.dismiss(),
    hide: () => ghostText.hide(), // once the user works the completion menu, a late answer must not take its Tab
    next: () => ghostText.cycle(false),
    previous: () => ghostText.cycle(true),
    accept: () => ghostText.afterRedraw("commit"),
    acceptWord: () => ghostText.afterRedraw("acceptNextWord"),
    acceptLine: () => ghostText.afterRedraw("acceptNextLine"),
    suggest: () => ghostText.invoke(),
    takeNextEdit: () => nextEdit.take(),
    applyAllNextEdits: () => nextEdit.applyAll(),
    applyNextEdit: () => nextEdit.apply(),
    dismissNextEdit: nextEdit.dismiss,
    why: () => explanations.open(),
  };
  context.subscriptions.push(
    status,
    running,
    inPlace,
    nextEdit,
    explanations,
    chats,
    running.onDidReconfigure(() => {
      void ghostText.hide();
      nextEdit.clear();
    }),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pacenote.${name}`, run)),
  );
  const { provide, changed } = ghostText;
  running.start({ provide, changed, chatChanged: chats.changed, restarted: chats.restarted });
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
