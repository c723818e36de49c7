import * as vscode from "vscode";

export interface Status {
  state: string;
  label: string;
  message: string;
  model: string;
}

const ICONS: Record<string, string> = {
  loading: "loading~spin",
  thinking: "loading~spin",
  indexing: "sync~spin",
  downloading: "cloud-download",
  paused: "debug-pause",
  manual: "record-keys",
  excluded: "lock",
  off: "circle-slash",
  error: "warning",
  installing: "loading~spin",
  "not installed": "cloud-download",
};
// These alternate while the user types, and a word would make the whole bar jump.
const ICON_ONLY = ["ready", "thinking"];

export class StatusItem implements vscode.Disposable {
  current: Status = { state: "off", label: "off", message: "", model: "" };
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);

  constructor() {
    this.item.name = "Pacenote";
  }

  get summary(): string {
    const { label, model, message } = this.current;
    return `Pacenote: ${label}${model && ` (${model})`}. ${message}`.trim();
  }

  readonly show = (status: Status): void => {
    const { state, label } = (this.current = status);
    this.item.text = `$(${ICONS[label] ?? ICONS[state] ?? "check"}) Pacenote${ICON_ONLY.includes(label) ? "" : `: ${label}`}`;
    this.item.command = state === "not installed" ? "pacenote.install" : "pacenote.menu";
    this.item.tooltip = this.summary;
    this.item.accessibilityInformation = { label: this.summary };
    this.item.backgroundColor =
      state === "error" || state === "not installed" ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
    void vscode.commands.executeCommand("setContext", "pacenote.paused", state === "paused");
  };

  /** For what the server cannot say itself. */
  report(state: string, message: string): void {
    this.show({ state, label: state, message, model: "" });
  }

  dispose(): void {
    this.item.dispose();
  }
}
