// Takes the focus, and what has been typed so far, from the type-ahead editor to a new thread's input.
import * as vscode from "vscode";
import { closeTypeAhead, prepend } from "./typeAhead";

// While it is set, Enter in the thread's input comes here, since the input may lack the message's start.
const MOVING = "pacenote.movingTypeAhead";
const DRAWING_MILLISECONDS = 2000;
// In one go, so that no key falls between them.
const FOCUS = [
  "workbench.action.focusAboveGroup",
  "workbench.action.focusCommentOnCurrentLine",
  "widgetNavigation.focusNext",
];

export class FirstMessage {
  private readonly givenUp = new vscode.EventEmitter<undefined>();
  /** Each editor of the file draws an input of its own, and nothing tells which of them would get the focus. */
  private readonly isAmbiguous: boolean;
  readonly moved: Promise<{ input?: vscode.TextDocument; text: string }>;

  /** Make it just after the thread. */
  constructor(
    private readonly typeAhead: vscode.TextDocument,
    source: vscode.TextDocument,
  ) {
    this.isAmbiguous = vscode.window.visibleTextEditors.filter(({ document }) => document === source).length > 1;
    this.moved = this.move();
  }

  /** For Enter. `say` is for a message that never got to the thread's input. */
  async send(say: (text: string) => Promise<void>): Promise<void> {
    const patience = this.isAmbiguous ? 0 : DRAWING_MILLISECONDS;
    setTimeout(() => {
      this.givenUp.fire(undefined);
    }, patience);
    const { input, text } = await this.moved;
    if (input) await vscode.commands.executeCommand("editor.action.submitComment");
    else if (text.trim()) await say(text);
  }

  private async move(): FirstMessage["moved"] {
    const input = await this.drawnInput();
    try {
      void vscode.commands.executeCommand("setContext", MOVING, true);
      if (input) await vscode.commands.executeCommand("runCommands", { commands: FOCUS });
      const text = await closeTypeAhead(this.typeAhead);
      if (input) await prepend(input, text);
      return { input, text };
    } finally {
      void vscode.commands.executeCommand("setContext", MOVING, false);
    }
  }

  /** Undefined if none comes, or more than one. The type-ahead editor then serves as the input. */
  private drawnInput(): Promise<vscode.TextDocument | undefined> {
    return new Promise((resolve) => {
      const settle = (input?: vscode.TextDocument) => {
        listeners.dispose();
        resolve(input);
      };
      const listeners = vscode.Disposable.from(
        this.givenUp.event(settle),
        vscode.workspace.onDidOpenTextDocument((document) => {
          const { scheme, authority } = document.uri;
          if (scheme === "comment" && authority === "pacenote" && !this.isAmbiguous) settle(document);
        }),
        vscode.workspace.onDidCloseTextDocument((document) => {
          if (document === this.typeAhead) settle();
        }),
      );
    });
  }
}
