// Answers `pacenote/lookUp` from VS Code's other language servers.
import * as vscode from "vscode";
import type { LanguageClient, Position } from "vscode-languageclient/node";

interface Question {
  textDocument: { uri: string };
  kind: "signature" | "members" | "diagnostics";
  position: Position;
  namePosition: Position;
}

interface Reply {
  items: string[];
  definedIn: string[];
}

const NOTHING: Reply = { items: [], definedIn: [] };
const PATIENCE_MS = 3000;
const MOST_MEMBERS = 500;
const { Text, Snippet, Keyword } = vscode.CompletionItemKind;
const NO_MEMBERS = new Set([Text, Snippet, Keyword]);
const { executeCommand } = vscode.commands;

export function serveLookUps(client: LanguageClient): void {
  client.onRequest("pacenote/lookUp", (question: Question) => {
    const tooLate = new Promise<Reply>((resolve) => setTimeout(resolve, PATIENCE_MS, NOTHING));
    return Promise.race([lookUp(client, question).catch(() => NOTHING), tooLate]);
  });
}

async function lookUp(client: LanguageClient, question: Question): Promise<Reply> {
  const converter = client.protocol2CodeConverter;
  const uri = converter.asUri(question.textDocument.uri);
  const position = converter.asPosition(question.position);
  if (question.kind === "diagnostics") return { items: problems(uri, position.line), definedIn: [] };
  const items = await (question.kind === "signature" ? signatures : members)(uri, position);
  if (!items.length) return NOTHING;
  const name = converter.asPosition(question.namePosition);
  let files = question.kind === "members" ? await homes("vscode.executeTypeDefinitionProvider", uri, name) : [];
  if (!files.length) files = await homes("vscode.executeDefinitionProvider", uri, name);
  return { items, definedIn: files.map((file) => client.code2ProtocolConverter.asUri(file)) };
}

export function problemsIn(uri: vscode.Uri): vscode.Diagnostic[] {
  return vscode.languages
    .getDiagnostics(uri)
    .filter(({ severity, source }) => severity <= vscode.DiagnosticSeverity.Warning && source !== "Pacenote");
}

function problems(uri: vscode.Uri, line: number): string[] {
  return problemsIn(uri)
    .filter(({ range }) => range.start.line <= line && line <= range.end.line)
    .map(({ message }) => message);
}

async function signatures(uri: vscode.Uri, position: vscode.Position): Promise<string[]> {
  const help = await executeCommand<vscode.SignatureHelp | undefined>(
    "vscode.executeSignatureHelpProvider",
    uri,
    position,
  );
  return help?.signatures.map(({ label }) => label) ?? [];
}

async function members(uri: vscode.Uri, position: vscode.Position): Promise<string[]> {
  const list = await executeCommand<vscode.CompletionList>("vscode.executeCompletionItemProvider", uri, position);
  return list.items
    .filter(({ kind }) => kind !== undefined && !NO_MEMBERS.has(kind))
    .slice(0, MOST_MEMBERS)
    .map(({ label }) => (typeof label === "string" ? label : label.label));
}

async function homes(command: string, uri: vscode.Uri, position: vscode.Position): Promise<vscode.Uri[]> {
  const places = await executeCommand<(vscode.Location | vscode.LocationLink)[]>(command, uri, position);
  return places.map((place) => ("targetUri" in place ? place.targetUri : place.uri));
}
