import * as vscode from "vscode";

/** Gives the message that it shows. */
export function explainMissingProgram(command: string): string {
  const remedy = 'Run "pipx install ." in a clone of Pacenote, or give the full path of the program in pacenote.path.';
  const message = `Cannot run "${command}". ${remedy}`;
  const offers: Record<string, [string, ...string[]]> = {
    "Try Again": ["pacenote.restart"],
    "Set the Path": ["workbench.action.openSettings", "pacenote.path"],
  };
  void vscode.window.showWarningMessage(message, ...Object.keys(offers)).then((choice) => {
    const chosen = offers[choice ?? ""];
    return chosen && vscode.commands.executeCommand(...chosen);
  });
  return message;
}
