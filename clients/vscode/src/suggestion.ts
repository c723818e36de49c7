import * as vscode from "vscode";
import type { InlineCompletionItem, LanguageClient, Middleware, Position } from "vscode-languageclient/node";

export interface SuggestionChange {
  textDocument: { uri: string; version: number };
  position: Position;
  items: InlineCompletionItem[];
}

const REDRAWING = "pacenote.redrawing";

interface Place {
  document: vscode.TextDocument;
  version: number;
  position: vscode.Position;
}

/** VS Code cannot update ghost text in place, so a grown suggestion is shown by hiding it and asking again. */
export class GrowingSuggestion {
  private asked?: Place;
  private grown?: vscode.InlineCompletionItem[];
  private redraws = Promise.resolve();
  private redrawing = false;
  private isShown = false;

  readonly provide: Middleware["provideInlineCompletionItems"] = async (document, position, context, token, next) => {
    if (this.redrawing && this.asked?.document === document && isAt(this.asked, position)) return this.grown;
    this.asked = { document, version: document.version, position };
    // A redraw that a keystroke overtook must not pass for the user's own request.
    const triggerKind = this.redrawing ? vscode.InlineCompletionTriggerKind.Automatic : context.triggerKind;
    const answer = await next(document, position, { ...context, triggerKind }, token);
    this.isShown = Boolean((Array.isArray(answer) ? answer : answer?.items)?.length);
    return answer;
  };

  async changed(change: SuggestionChange, client: LanguageClient): Promise<void> {
    const asked = this.asked;
    const { uri, version } = change.textDocument;
    if (asked?.document.uri.toString() !== uri || asked.version !== version) return;
    if (!isAt(asked, client.protocol2CodeConverter.asPosition(change.position))) return;
    const grown = change.items.map((item) => client.protocol2CodeConverter.asInlineCompletionItem(item));
    this.grown = grown;
    const redraw = () => (this.asked === asked && this.grown === grown ? this.redraw(asked) : undefined);
    await (this.redraws = this.redraws.then(redraw, redraw));
  }

  /** For a Tab that falls between hiding and showing again, which would otherwise indent. */
  async acceptAfterRedraw(): Promise<void> {
    await this.redraws;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.commit");
  }

  async dismiss(): Promise<void> {
    this.asked = undefined;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  private async redraw(asked: Place): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document !== asked.document || !isAt(asked, editor.selection.active)) return;
    this.redrawing = true;
    try {
      void vscode.commands.executeCommand("setContext", REDRAWING, this.isShown);
      // runCommands keeps both in the editor's process, which makes the gap between them short.
      const commands = ["editor.action.inlineSuggest.hide", "editor.action.inlineSuggest.trigger"];
      await vscode.commands.executeCommand("runCommands", { commands });
    } finally {
      this.redrawing = false;
      this.isShown = Boolean(this.grown?.length);
      void vscode.commands.executeCommand("setContext", REDRAWING, false);
    }
  }
}

function isAt(place: Place, position: vscode.Position): boolean {
  return place.document.version === place.version && place.position.isEqual(position);
}
