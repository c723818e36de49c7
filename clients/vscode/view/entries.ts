// Draws one entry of a chat, with its buttons.
import type { Entry, FromPage } from "../src/chatMessages";
import { markdown } from "./markdown";
import { find, make, post } from "./page";

const AGREEING = ["accept", "acceptAll", "allow", "start"];

/** A brief that is being edited keeps its element, and so the user's changes. */
export function drawEntry(entry: Entry, earlier: Element | undefined): HTMLElement {
  const draft = entry.draft === undefined ? undefined : (earlier?.querySelector("textarea") ?? editable(entry.draft));
  const buttons = entry.actions.map(({ id, name, title }) =>
    button(title, AGREEING.includes(name), () => ({ kind: "act", action: id, text: draft?.value })),
  );
  if (entry.comparison) buttons.push(button("Compare", false, () => ({ kind: "compare", index: entry.index })));
  const body = draft ?? markdown(entry.markdown);
  return make("article", entry.author === "You" ? "own" : "", body, make("div", "actions", ...buttons));
}

function editable(text: string): HTMLTextAreaElement {
  return Object.assign(make("textarea", "brief"), { value: text, ariaLabel: "Brief" });
}

/** The focus goes back to the input, so that the next Enter cannot press a button that has taken this one's place. */
function button(title: string, isMain: boolean, message: () => FromPage): HTMLElement {
  const element = make("button", isMain ? "main" : "", title);
  element.onclick = () => {
    post(message());
    find("#input").focus();
  };
  return element;
}
