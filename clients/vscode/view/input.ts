// The box in which messages are typed.
import { find, post } from "./page";

export class Input {
  private readonly box = find("#input") as HTMLTextAreaElement;
  /** What Enter has ended while the start of the first message is still on its way here. */
  private held?: string[];
  private readonly unsent = new Map<number, string>();

  constructor(private readonly onSend: () => void) {
    this.box.onkeydown = (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing) return;
      event.preventDefault();
      if (this.held) this.held.push(this.box.value);
      else this.send(this.box.value);
      this.box.value = "";
    };
  }

  takeFocus(): void {
    this.held ??= [];
    this.box.focus();
    post({ kind: "focused" });
  }

  /** Puts what was typed elsewhere before what has been typed here. Enter was pressed after each part but the last. */
  prepend(parts: string[]): void {
    const [first, ...later] = [...(this.held ?? []), this.box.value];
    const messages = [...parts.slice(0, -1), (parts.at(-1) ?? "") + first, ...later];
    this.held = undefined;
    this.box.value = messages.pop() ?? "";
    for (const text of messages) this.send(text);
  }

  /** Each chat keeps what was typed in it. */
  switchChat(from: number, to: number): void {
    this.unsent.set(from, this.box.value);
    this.box.value = this.unsent.get(to) ?? "";
  }

  giveBack(text: string, key: number, isShown: boolean): void {
    if (isShown) this.box.value = [text, this.box.value].filter(Boolean).join("\n");
    else this.unsent.set(key, [text, this.unsent.get(key)].filter(Boolean).join("\n"));
  }

  private send(text: string): void {
    if (!text.trim()) return;
    post({ kind: "say", text });
    this.onSend();
  }
}
