// Pausing, the switches, the model picker, and the status item's menu of them.
import * as vscode from "vscode";
import type { Server } from "./server";
import { change, disabledLanguages, settings, type Switch } from "./settings";
import type { StatusItem } from "./status";

interface Model {
  name: string;
  provider: string;
  detail: string;
  current: boolean;
}

const SNOOZES = [5, 15, 60, 240].map((minutes) => ({ label: `${String(minutes)} minutes`, minutes }));

export function controls(server: Server, status: StatusItem): Record<string, () => unknown> {
  return {
    menu: () => showMenu(status),
    pause: () => server.pause(Infinity),
    snooze: async () => {
      const picked = await vscode.window.showQuickPick(SNOOZES, { placeHolder: "Pause for how long?" });
      if (picked) await server.pause(picked.minutes);
    },
    resume: () => server.resume(),
    toggleAutomatic: () => toggle("automatic"),
    toggleComments: () => toggle("inComments"),
    toggleLanguage,
    selectModel: () => selectModel(server),
    restart: () => server.restart(),
    install: () => server.restart({ mayInstall: true }),
    showLog: () => {
      server.log.show();
    },
  };
}

async function toggle(key: Switch): Promise<void> {
  await change(key, !settings().get(key));
}

async function toggleLanguage(): Promise<void> {
  const language = vscode.window.activeTextEditor?.document.languageId;
  if (!language) throw new Error("Open a file in that language first.");
  await change(
    "disabledLanguages",
    isOff(language) ? disabledLanguages().filter(differsFrom(language)) : [...disabledLanguages(), language],
  );
}

function differsFrom(language: string): (name: string) => boolean {
  return (name) => name.toLowerCase() !== language.toLowerCase();
}

function isOff(language: string): boolean {
  return !disabledLanguages().every(differsFrom(language));
}

async function selectModel(server: Server): Promise<void> {
  const { models } = await server.request<{ models: Model[] }>("pacenote/models");
  const entries = models.map(({ name, provider, detail, current }) => ({
    name,
    label: name,
    description: [provider, detail].filter(Boolean).join(" · "),
    iconPath: new vscode.ThemeIcon(current ? "check" : "blank"),
  }));
  const undo = { name: undefined, label: "Let the settings file decide", iconPath: new vscode.ThemeIcon("discard") };
  const picked = await vscode.window.showQuickPick([...entries, ...(settings().get("model") ? [undo] : [])], {
    placeHolder: "Model for suggestions",
  });
  if (picked) await change("model", picked.name);
}

async function showMenu(status: StatusItem): Promise<void> {
  const language = vscode.window.activeTextEditor?.document.languageId;
  const pausing: Record<string, string> =
    status.current.state === "paused" ? { resume: "Resume" } : { pause: "Pause", snooze: "Snooze…" };
  const labels: Record<string, string> = {
    chat: "Chat about the selection",
    chats: "Open or delete an earlier chat…",
    why: "Why this suggestion, or why none?",
    ...pausing,
    toggleAutomatic: settings().get("automatic") ? "Suggest only when asked" : "Suggest while typing",
    toggleComments: settings().get("inComments") ? "Stay silent in comments" : "Suggest in comments",
    ...(language ? { toggleLanguage: `Turn ${isOff(language) ? "on" : "off"} for ${language}` } : {}),
    selectModel: "Switch model…",
    restart: "Restart the server",
    showLog: "Show the log",
  };
  const entries = Object.entries(labels).map(([command, label]) => ({ command, label }));
  // A click leaves the focus in the status bar, and the menu would hand it back there.
  await vscode.commands.executeCommand("workbench.action.focusActiveEditorGroup");
  const picked = await vscode.window.showQuickPick(entries, { title: status.summary });
  if (picked) await vscode.commands.executeCommand(`pacenote.${picked.command}`);
}
