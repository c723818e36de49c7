import * as vscode from "vscode";

export interface Status {
  state: string;
  message: string;
  model: string;
}

const ICONS: Record<string, string> = {
  loading: "loading~spin",
  downloading: "cloud-download",
  excluded: "lock",
  off: "circle-slash",
  error: "warning",
};

export class StatusItem implements vscode.Disposable {
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);

  show({ state, message, model }: Status): void {
    const progress = state === "downloading" ? (/ \d+%/.exec(message)?.[0] ?? "") : "";
    this.item.name = "Pacenote";
    this.item.text = `$(${ICONS[state] ?? "check"}) Pacenote${progress}`;
    this.item.tooltip = message || `Pacenote is ${state}${model && `, with ${model}`}.`;
    this.item.backgroundColor = state === "error" ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
  }

  dispose(): void {
    this.item.dispose();
  }
}
