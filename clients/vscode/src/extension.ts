import * as vscode from "vscode";
import { controls } from "./controls";
import { Explanations } from "./explanation";
import { GhostText } from "./ghostText";
import { NextEdit } from "./nextEdit";
import { Server } from "./server";
import { StatusItem } from "./status";

let server: Server | undefined;

export function activate(context: vscode.ExtensionContext): void {
  const status = new StatusItem();
  const running = (server = new Server(status));
  const ghostText = new GhostText(running);
  const nextEdit = new NextEdit(running);
  const explanations = new Explanations(running);
  const commands: Record<string, () => unknown> = {
    ...controls(running, status),
    dismiss: () => ghostText.dismiss(),
    next: () => ghostText.cycle(false),
    previous: () => ghostText.cycle(true),
    accept: () => ghostText.afterRedraw("commit"),
    acceptWord: () => ghostText.afterRedraw("acceptNextWord"),
    acceptLine: () => ghostText.afterRedraw("acceptNextLine"),
    suggest: () => ghostText.invoke(),
    applyNextEdit: () => nextEdit.apply(),
    dismissNextEdit: nextEdit.dismiss,
    why: () => explanations.open(),
  };
  context.subscriptions.push(
    status,
    running,
    nextEdit,
    explanations,
    running.onDidReconfigure(() => {
      void ghostText.hide();
      nextEdit.clear();
    }),
    ...Object.entries(commands).map(([name, run]) => vscode.commands.registerCommand(`pacenote.${name}`, run)),
  );
  running.start({ provide: ghostText.provide, changed: ghostText.changed });
}

export async function deactivate(): Promise<void> {
  await server?.stop();
}
