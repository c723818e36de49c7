// Which `pacenote` to run: the one in the setting, else the one on PATH, else the extension's own copy.
import { homedir } from "node:os";
import * as vscode from "vscode";
import { runs, type Installation } from "./install";
import { settings } from "./settings";
import type { StatusItem } from "./status";

const DEFAULT = "pacenote";
const SET_THE_PATH = { "Set the Path": ["workbench.action.openSettings", "pacenote.path"] };
const AFTER_A_FAILURE = { "Try Again": ["pacenote.install"], "Show the Log": ["pacenote.showLog"] };

export class Program {
  constructor(
    private readonly installation: Installation,
    private readonly status: StatusItem,
  ) {}

  /** Undefined if there is none; the user has then been told what to do. */
  async find(mayInstall: boolean): Promise<string | undefined> {
    const program = await this.choose(mayInstall);
    this.installation.offerToTerminals(program);
    return program;
  }

  private async choose(mayInstall: boolean): Promise<string | undefined> {
    const written = settings().get("path", DEFAULT).trim() || DEFAULT;
    const named = written.replace(/^~(?=[/\\])/, homedir);
    if (await runs(named, "--version")) return named;
    if (named !== DEFAULT) {
      const message = `Cannot run "${named}". Correct pacenote.path, or clear it to use the extension's own server.`;
      this.tell("error", message, { "Try Again": ["pacenote.restart"], ...SET_THE_PATH });
      return undefined;
    }
    const { current, latest } = this.installation;
    if (current && (await runs(current, "--version"))) return current;
    if (latest ?? mayInstall) return this.install(latest); // whoever has agreed once is not asked at each update
    const message = "Pacenote needs to install its server, once. It downloads Python packages, and takes about 300 MB.";
    this.tell("not installed", message, { Install: ["pacenote.install"], ...SET_THE_PATH });
    return undefined;
  }

  /** If an update fails, as it does with no network, the earlier server goes on serving. */
  private async install(earlier: string | undefined): Promise<string | undefined> {
    const title = `${earlier ? "Updating" : "Installing"} Pacenote's server`;
    this.status.report("installing", `${title}.`);
    try {
      return await this.installation.install(title);
    } catch (error) {
      const cause = error instanceof Error ? error.message : String(error);
      this.tell("not installed", `${title} failed. ${cause}`, AFTER_A_FAILURE);
      return earlier && (await runs(earlier, "--version")) ? earlier : undefined;
    }
  }

  /** Each offer is a button's title, and the command that it runs. */
  private tell(state: string, message: string, offers: Record<string, string[]>): void {
    this.status.report(state, message);
    void vscode.window.showWarningMessage(message.replaceAll("](", "] ("), ...Object.keys(offers)).then((choice) => {
      const [command, ...rest] = offers[choice ?? ""] ?? [];
      return command && vscode.commands.executeCommand(command, ...rest);
    });
  }
}
