// The extension's own copy of the server: the wheel that it carries, installed into its storage.
import { execFile, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import * as vscode from "vscode";

type Command = [string, ...string[]];

const PROGRAM = process.platform === "win32" ? "Scripts/pacenote.exe" : "bin/pacenote";
const PYTHONS: Command[] = [
  ["python3"],
  ["python"],
  ["py", "-3"],
  ...[15, 14, 13, 12, 11].map((minor): Command => [`python3.${String(minor)}`]),
];
const IS_NEW_ENOUGH = ["-I", "-c", "import sys; sys.exit(sys.version_info < (3, 11))"];
const UV_PYTHON: Command = ["uv", "run", "--no-project", "--python", ">=3.11", "python"]; // downloads one if need be
const NO_PYTHON = "It needs Python 3.11 or later, and none is on PATH. Install Python or uv, then try again.";
const UV_FAILED = "It needs Python 3.11 or later, and uv could not download one. Check the network, then try again.";

export class Installation {
  private readonly shipped: string;
  private readonly storage: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.shipped = context.asAbsolutePath("server");
    this.storage = join(context.globalStorageUri.fsPath, "servers");
  }

  /** The program that this version of the extension carries, if it has been installed. */
  get current(): string | undefined {
    return existsSync(join(this.folder, "installed")) ? join(this.folder, PROGRAM) : undefined;
  }

  /** The program that was installed last, by any version of the extension. */
  get latest(): string | undefined {
    const markers = (existsSync(this.storage) ? readdirSync(this.storage) : [])
      .map((name) => join(this.storage, name, "installed"))
      .filter((marker) => existsSync(marker))
      .sort((one, other) => statSync(other).mtimeMs - statSync(one).mtimeMs);
    return markers[0] && join(markers[0], "..", PROGRAM);
  }

  /** Gives the program. What it throws names the cause and the remedy. */
  async install(title: string): Promise<string> {
    await vscode.window.withProgress({ location: vscode.ProgressLocation.Notification, title }, async (progress) => {
      const [python, ...flags] = await findPython();
      const script = [...flags, "-I", "-X", "utf8", join(this.shipped, "install.py"), this.wheel, this.folder];
      const child = spawn(python, script, { cwd: homedir(), windowsHide: true });
      let cause = "The installer was stopped. Try again.";
      createInterface(child.stdout).on("line", (message) => {
        this.log.info(message);
        progress.report({ message: message.replaceAll("](", "] (") }); // or it could become a link
      });
      createInterface(child.stderr).on("line", (line) => {
        this.log.error((cause = line));
      });
      const code = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject));
      if (code !== 0) throw new Error(cause);
    });
    return join(this.folder, PROGRAM);
  }

  /** Messages name commands such as `pacenote doctor`, so the editor's terminals find the extension's own copy. */
  offerToTerminals(program: string | undefined): void {
    const variables = this.context.environmentVariableCollection;
    if (program?.startsWith(this.storage)) variables.append("PATH", delimiter + join(program, "../../command"));
    else variables.clear();
  }

  private get wheel(): string {
    return join(this.shipped, readdirSync(this.shipped).find((name) => name.endsWith(".whl")) ?? "");
  }

  /** Named after the wheel's content, since two builds can have one version. */
  private get folder(): string {
    return join(this.storage, createHash("sha256").update(readFileSync(this.wheel)).digest("hex").slice(0, 12));
  }
}

/** Never in the workspace, where Windows would look for the program first. */
export function runs(program: string, ...flags: string[]): Promise<boolean> {
  return promisify(execFile)(program, flags, { cwd: homedir(), windowsHide: true }).then(
    () => true,
    () => false,
  );
}

async function findPython(): Promise<Command> {
  for (const python of [...PYTHONS, UV_PYTHON]) if (await runs(...python, ...IS_NEW_ENOUGH)) return python;
  throw new Error((await runs("uv", "--version")) ? UV_FAILED : NO_PYTHON);
}
