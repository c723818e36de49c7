// The chat's page: draws what the extension sends, and keeps what is new in sight.
import type { Drawing, ToPage } from "../src/chatMessages";
import { drawEntry } from "./entries";
import { Input } from "./input";
import { find, make, post } from "./page";
import "./chat.css";

const NEAR_THE_END = 30; // pixels
const [scroller, entries, refusal] = [find("main"), find("#entries"), find("#refusal")];
const input = new Input(() => {
  refusal.textContent = "";
  follow();
});
let last: Drawing | undefined;
let isFollowing = true; // until the user scrolls up to read

function follow(): void {
  isFollowing = true;
  scroller.scrollTop = scroller.scrollHeight;
}

function draw(chat: Drawing): void {
  const isAnother = chat.key !== last?.key;
  if (isAnother) {
    if (last?.key) input.switchChat(last.key, chat.key);
    entries.replaceChildren();
    refusal.textContent = "";
  }
  for (const entry of chat.entries) {
    const earlier = entries.children[entry.index];
    const drawn = drawEntry(entry, earlier);
    if (earlier) earlier.replaceWith(drawn);
    else entries.append(drawn);
  }
  const hints = entries.childElementCount ? [] : chat.commands;
  find("#hints").replaceChildren(
    ...hints.map((each) => make("p", "", make("code", "", `/${each.name}`), ` ${each.description}`)),
  );
  find("#queue").replaceChildren(
    ...chat.queued.map((text) => make("article", "own", make("em", "", "Queued: "), text)),
  );
  find("#welcome").hidden = chat.key > 0;
  find("#place").textContent = chat.place;
  find("#status").textContent = chat.waiting ? "Waiting for you" : `${chat.status}…`;
  find("#activity").hidden = !chat.status;
  if (isFollowing || isAnother || (chat.waiting && !last?.waiting)) follow();
  last = chat;
}

addEventListener("message", ({ data }: MessageEvent<ToPage>) => {
  if (data.kind === "draw") draw(data);
  else if (data.kind === "focus") input.takeFocus();
  else if (data.kind === "typed") input.prepend(data.parts);
  else {
    input.giveBack(data.text, data.key, data.key === last?.key);
    refusal.textContent = data.reason;
  }
});
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !event.isComposing) post({ kind: "leave" });
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    const offers = entries.querySelectorAll(".actions:has(button)");
    offers[offers.length - 1]?.querySelector("button")?.focus();
  }
});
addEventListener("focus", () => {
  if (document.activeElement === document.body) find("#input").focus();
});
scroller.onscroll = () => {
  isFollowing = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_THE_END;
};
new ResizeObserver(() => {
  if (isFollowing) follow();
}).observe(scroller);
find("#stop").onclick = () => {
  post({ kind: "stop" });
  find("#input").focus();
};
find("#place").onclick = () => {
  post({ kind: "reveal" });
};
post({ kind: "ready" });
