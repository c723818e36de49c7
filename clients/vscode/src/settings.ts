import * as vscode from "vscode";

export type Switch = "automatic" | "inComments" | "nextEdit";

export function settings(): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration("pacenote");
}

export function disabledLanguages(): string[] {
  return settings().get("disabledLanguages", []);
}

/** As the settings file names them. */
export function completionSettings(): object {
  return {
    automatic: settings().get("automatic"),
    in_comments: settings().get("inComments"),
    next_edit: settings().get("nextEdit"),
    disabled_languages: disabledLanguages(),
  };
}

/** Writes where the present value comes from, since the user's own settings would not outrank the workspace's. */
export async function change(key: string, value: unknown): Promise<void> {
  const isInWorkspace = settings().inspect(key)?.workspaceValue !== undefined;
  await settings().update(
    key,
    value,
    isInWorkspace ? vscode.ConfigurationTarget.Workspace : vscode.ConfigurationTarget.Global,
  );
}
