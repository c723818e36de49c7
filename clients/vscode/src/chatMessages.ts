// What the server says of a chat, and what the extension and the chat's page say to each other.

export interface Entry {
  index: number;
  author: string;
  markdown: string;
  actions: { id: string; name: string; title: string }[];
  draft?: string;
  comparison?: { name: string; before: string; after: string };
}

export interface ChatChange {
  chat: string;
  uri: string;
  firstLine: number;
  lastLine: number;
  status: string;
  waiting: boolean;
  queued?: string[];
  entries: Entry[];
}

export interface SlashCommand {
  name: string;
  description: string;
}

export interface Drawing {
  kind: "draw";
  /** When it differs from the last one's, this is another chat, and `entries` are all that it has. */
  key: number;
  place: string;
  status: string;
  waiting: boolean;
  queued: string[];
  commands: SlashCommand[];
  entries: Entry[];
}

export type ToPage =
  | Drawing
  /** Takes the focus, and holds back what is sent until `typed` comes. */
  | { kind: "focus" }
  /** What was typed before the page had the focus. Enter was pressed after each part but the last. */
  | { kind: "typed"; parts: string[] }
  | { kind: "refused"; key: number; text: string; reason: string };

export type FromPage =
  | { kind: "ready" | "focused" | "stop" | "reveal" | "leave" }
  | { kind: "say"; text: string }
  | { kind: "act"; action: string; text?: string }
  | { kind: "compare"; index: number };
