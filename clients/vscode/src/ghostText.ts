import * as vscode from "vscode";
import type { InlineCompletionItem, LanguageClient, Middleware } from "vscode-languageclient/node";
import type { InPlace } from "./inPlace";
import type { Server, SuggestionChange } from "./server";

interface Alternative {
  items: InlineCompletionItem[];
  index: number;
  count: number;
}

interface RequestedAt {
  document: vscode.TextDocument;
  version: number;
  position: vscode.Position;
  /** What is selected in the completion menu. The server continues it, or VS Code would show nothing. */
  entry?: string;
  replacement?: vscode.InlineCompletionItem[];
}

const REDRAWING = "pacenote.redrawing";
const NOTE_MILLISECONDS = 4000;

/** Nothing can push ghost text to VS Code, so a changed suggestion is shown by making it ask again. */
export class GhostText {
  private asked?: RequestedAt;
  private redraws = Promise.resolve();
  private redrawing = false;
  private isShown = false;

  constructor(
    private readonly server: Server,
    private readonly inPlace: InPlace,
  ) {}

  readonly provide: Middleware["provideInlineCompletionItems"] = async (document, position, context, token, next) => {
    const [asked, entry] = [this.asked, context.selectedCompletionInfo?.text];
    const isTheSame = asked?.document === document && isAt(asked, position) && asked.entry === entry;
    if (this.redrawing && isTheSame && asked.replacement) return asked.replacement;
    this.asked = { document, version: document.version, position, entry };
    // A redraw that a keystroke overtook must not pass for the user's own request.
    const triggerKind = this.redrawing ? vscode.InlineCompletionTriggerKind.Automatic : context.triggerKind;
    const answer = await next(document, position, { ...context, triggerKind }, token);
    this.isShown = Boolean((Array.isArray(answer) ? answer : answer?.items)?.length);
    return answer;
  };

  readonly changed = async (change: SuggestionChange, client: LanguageClient): Promise<void> => {
    const asked = this.asked;
    const { uri, version } = change.textDocument;
    if (asked?.document.uri.toString() !== uri || asked.version !== version) return;
    if (isAt(asked, client.protocol2CodeConverter.asPosition(change.position)))
      await this.replace(asked, change.items, client);
  };

  async cycle(backwards: boolean): Promise<void> {
    const editor = vscode.window.activeTextEditor;
    const [client, cursor] = [this.server.client, this.server.cursorIn(editor)];
    if (!editor || !client || !cursor) return;
    const asked = (this.asked = {
      document: editor.document,
      version: editor.document.version,
      position: editor.selection.active,
    });
    const { items, index, count } = await client.sendRequest<Alternative>("pacenote/cycle", { ...cursor, backwards });
    if (!count) return;
    vscode.window.setStatusBarMessage(`Suggestion ${String(index + 1)} of ${String(count)}`, NOTE_MILLISECONDS);
    await this.replace(asked, items, client);
  }

  /** Asks for a suggestion. The current one is hidden first, or VS Code would keep it and not ask. */
  async invoke(): Promise<void> {
    await this.hide();
    await this.afterRedraw("trigger");
  }

  /** Runs an action once any redraw is over. A key pressed in the middle of one would do its usual job. */
  async afterRedraw(action: string): Promise<void> {
    await this.redraws;
    await vscode.commands.executeCommand(`editor.action.inlineSuggest.${action}`);
  }

  async dismiss(): Promise<void> {
    this.server.notify("pacenote/dismiss", {});
    await this.hide();
  }

  async hide(): Promise<void> {
    this.asked = undefined;
    await this.afterRedraw("hide");
  }

  private async replace(asked: RequestedAt, items: InlineCompletionItem[], client: LanguageClient): Promise<void> {
    if (this.asked !== asked) return;
    const replacement = (asked.replacement = items.map((item) =>
      client.protocol2CodeConverter.asInlineCompletionItem(item),
    ));
    const redraw = () => (this.asked === asked && asked.replacement === replacement ? this.redraw(asked) : undefined);
    await (this.redraws = this.redraws.then(redraw, redraw));
  }

  private async redraw(asked: RequestedAt): Promise<void> {
    const source = this.server.client?.getFeature("textDocument/inlineCompletion")?.getProvider(asked.document);
    if (!source || !hasCursor(asked)) return;
    this.redrawing = true;
    try {
      const isDone = await this.inPlace.redraw(asked.document, source, this.isShown);
      if (!isDone && this.asked === asked && hasCursor(asked)) await this.hideAndShow();
    } finally {
      this.redrawing = false;
      if (this.asked === asked) this.isShown = Boolean(asked.replacement?.length);
    }
  }

  private async hideAndShow(): Promise<void> {
    try {
      void vscode.commands.executeCommand("setContext", REDRAWING, this.isShown);
      // runCommands keeps both in the editor's process, which makes the gap between them short.
      const commands = ["editor.action.inlineSuggest.hide", "editor.action.inlineSuggest.trigger"];
      await vscode.commands.executeCommand("runCommands", { commands });
    } finally {
      void vscode.commands.executeCommand("setContext", REDRAWING, false);
    }
  }
}

function hasCursor(asked: RequestedAt): boolean {
  const editor = vscode.window.activeTextEditor;
  return editor?.document === asked.document && isAt(asked, editor.selection.active);
}

function isAt(asked: RequestedAt, position: vscode.Position): boolean {
  return asked.document.version === asked.version && asked.position.isEqual(position);
}
