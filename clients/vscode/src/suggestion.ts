import * as vscode from "vscode";
import type { InlineCompletionItem, LanguageClient, Middleware, Position } from "vscode-languageclient/node";

export interface SuggestionChange {
  textDocument: { uri: string; version: number };
  position: Position;
  items: InlineCompletionItem[];
}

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

  readonly provide: Middleware["provideInlineCompletionItems"] = (document, position, context, token, next) => {
    if (this.redrawing && this.asked?.document === document && isAt(this.asked, position)) return this.grown;
    this.asked = { document, version: document.version, position };
    // A redraw that a keystroke overtook must not pass for the user's own request.
    const triggerKind = this.redrawing ? vscode.InlineCompletionTriggerKind.Automatic : context.triggerKind;
    return next(document, position, { ...context, triggerKind }, token);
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

  async dismiss(): Promise<void> {
    this.asked = undefined;
    await vscode.commands.executeCommand("editor.action.inlineSuggest.hide");
  }

  private async redraw(asked: Place): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    if (editor?.document !== asked.document || !isAt(asked, editor.selection.active)) return;
    this.redrawing = true;
    try {
      // runCommands keeps both in the editor's process, which leaves next to no time for a Tab to fall between them.
      const commands = ["editor.action.inlineSuggest.hide", "editor.action.inlineSuggest.trigger"];
      await vscode.commands.executeCommand("runCommands", { commands });
    } finally {
      this.redrawing = false;
    }
  }
}

function isAt(place: Place, position: vscode.Position): boolean {
  return place.document.version === place.version && place.position.isEqual(position);
}
