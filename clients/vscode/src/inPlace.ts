// Changes ghost text without hiding it. VS Code's command for hiding also focuses the editor, so the rest of a word
// that the user is typing into the find box would land in the file.
import * as vscode from "vscode";

// The first that is known to let the trigger command name a provider.
const FIRST_VERSION = "1.109";
export const CAN_REDRAW_IN_PLACE = vscode.version.localeCompare(FIRST_VERSION, "en", { numeric: true }) >= 0;

/** VS Code asks a provider only once at each place, so each redraw registers a new one. */
export class InPlace implements vscode.Disposable {
  private readonly registrations: vscode.Disposable[] = [];

  constructor(private readonly extensionId: string) {}

  /** False if VS Code did not ask: it is too old, is snoozed, or the user has moved on. */
  async redraw(
    document: vscode.TextDocument,
    source: vscode.InlineCompletionItemProvider,
    isShown: boolean,
  ): Promise<boolean> {
    if (!CAN_REDRAW_IN_PLACE) return false;
    const turn = { isOver: false, wasAsked: false };
    const provider: vscode.InlineCompletionItemProvider = {
      provideInlineCompletionItems: (...request) => {
        if (turn.isOver) return [];
        turn.wasAsked = true;
        return source.provideInlineCompletionItems(...request);
      },
    };
    // The latest stays, since what it gave is on screen until this one answers.
    for (const spent of this.registrations.splice(0, this.registrations.length - 1)) spent.dispose();
    this.registrations.push(
      vscode.languages.registerInlineCompletionItemProvider({ scheme: document.uri.scheme }, provider),
    );
    try {
      // An explicit request skips VS Code's 50 ms wait, but would keep what is shown.
      const options = { providerId: `${this.extensionId}:*`, explicit: !isShown };
      await vscode.commands.executeCommand("editor.action.inlineSuggest.trigger", options);
    } finally {
      turn.isOver = true;
    }
    return turn.wasAsked;
  }

  dispose(): void {
    for (const registration of this.registrations) registration.dispose();
  }
}
