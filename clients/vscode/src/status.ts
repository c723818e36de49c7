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
  question: "bell-dot",
  installing: "loading~spin",
  "not installed": "cloud-download",
};
// These alternate while the user types, and a word would make the whole bar jump.
const ICON_ONLY = ["ready", "thinking"];
const ON_CLICK: Record<string, string> = { question: "showQuestion", "not installed": "install" };
const QUESTION = { state: "question", label: "waiting for you", message: "Click to see the question.", model: "" };

export class StatusItem implements vscode.Disposable {
  current: Status = { state: "off", label: "off", message: "", model: "" };
  private readonly item = vscode.window.createStatusBarItem("status", vscode.StatusBarAlignment.Right);
  private hasQuestion = false;

  constructor() {
    this.item.name = "Pacenote";
  }

  get summary(): string {
    const { label, model, message } = this.visible;
    return `Pacenote: ${label}${model && ` (${model})`}. ${message}`.trim();
  }

  readonly show = (status: Status): void => {
    this.current = status;
    const { state, label } = this.visible;
    this.item.text = `$(${ICONS[label] ?? ICONS[state] ?? "check"}) Pacenote${ICON_ONLY.includes(label) ? "" : `: ${label}`}`;
    this.item.command = `pacenote.${ON_CLICK[state] ?? "menu"}`;
    this.item.tooltip = this.summary;
    this.item.accessibilityInformation = { label: this.summary };
    this.item.backgroundColor =
      state === "error" || state in ON_CLICK ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    this.item.show();
    void vscode.commands.executeCommand("setContext", "pacenote.paused", status.state === "paused");
  };

  /** A question from a chat outranks the state of ghost text. */
  showQuestion(isOpen: boolean): void {
    if (isOpen === this.hasQuestion) return;
    this.hasQuestion = isOpen;
    this.show(this.current);
  }

  /** For what the server cannot say itself. */
  report(state: string, message: string): void {
    this.show({ state, label: state, message, model: "" });
  }

  dispose(): void {
    this.item.dispose();
  }

  private get visible(): Status {
    return this.hasQuestion ? QUESTION : this.current;
  }
}
