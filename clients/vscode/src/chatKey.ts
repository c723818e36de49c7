// What Alt+I does: it starts a chat, or first lists the choices that are open. It never waits for the server.
import * as vscode from "vscode";
import { FirstMessage } from "./firstMessage";
import { closeTypeAhead, isTypeAhead, openTypeAhead, shownTypeAhead } from "./typeAhead";

export interface Choice extends vscode.QuickPickItem {
  run?: () => Promise<unknown>;
}

interface Chatting {
  choices: (source: vscode.TextEditor) => Choice[];
  /** Makes the thread, and gives a function that sends a message in it. */
  open: (source: vscode.TextEditor) => (text: string) => Promise<void>;
}

export class ChatKey implements vscode.Disposable {
  /** The editor that was last active, other than those for typing a message. */
  private source = vscode.window.visibleTextEditors.find(({ document }) => !isTypeAhead(document));
  private readonly subscription = vscode.window.onDidChangeActiveTextEditor((editor) => {
    if (editor && editor.document.uri.scheme !== "comment" && !isTypeAhead(editor.document)) this.source = editor;
  });
  private typeAhead?: vscode.TextDocument;
  private onEnter?: () => Promise<void>;

  constructor(private readonly chatting: Chatting) {}

  /** For a menu, or a key of the user's own. */
  async run(): Promise<void> {
    if (!vscode.window.activeTextEditor) throw new Error("Open a file first.");
    await openTypeAhead();
    await this.pressed();
  }

  /** The key binding has opened the type-ahead editor. */
  async pressed(): Promise<void> {
    const [typeAhead, source] = [shownTypeAhead(), this.source];
    if (!typeAhead || !source || typeAhead === this.typeAhead) return;
    this.typeAhead = typeAhead;
    const choices = this.chatting.choices(source);
    await (choices.length ? this.choose(source, typeAhead, choices) : this.begin(source, typeAhead));
  }

  /** Enter can overtake the end of the key binding. */
  async entered(): Promise<void> {
    await Promise.all([this.pressed(), this.onEnter?.()]);
  }

  dispose(): void {
    this.subscription.dispose();
  }

  private async begin(source: vscode.TextEditor, typeAhead: vscode.TextDocument): Promise<void> {
    const [say, message] = [this.chatting.open(source), new FirstMessage(typeAhead, source.document)];
    this.onEnter = () => {
      this.onEnter = undefined;
      return message.send(say);
    };
    await message.moved;
  }

  /** Words that match no choice are a new chat's first message. */
  private async choose(source: vscode.TextEditor, typeAhead: vscode.TextDocument, choices: Choice[]): Promise<void> {
    const picker = vscode.window.createQuickPick<Choice>();
    const fresh: Choice = { label: "Start a new chat", alwaysShow: true };
    const picking = new Promise<Choice | undefined>((resolve) => {
      picker.onDidAccept(() => {
        resolve(picker.activeItems[0] ?? fresh);
      });
      picker.onDidHide(() => {
        resolve(undefined);
      });
      // An Enter from before the list was shown must approve nothing.
      this.onEnter = () => Promise.resolve(fresh).then(resolve);
    });
    picker.items = [fresh, ...choices];
    picker.show();
    const early = await closeTypeAhead(typeAhead);
    const picked = await picking;
    const text = early + picker.value;
    try {
      if (picked === fresh && text.trim()) void this.chatting.open(source)(text).catch(complain);
      else if (picked === fresh) await this.begin(source, (this.typeAhead = await openTypeAhead()));
    } finally {
      picker.dispose();
    }
    await picked?.run?.();
  }
}

export function complain(error: unknown): void {
  void vscode.window.showErrorMessage(error instanceof Error ? error.message : String(error));
}
