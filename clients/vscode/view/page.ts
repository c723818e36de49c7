// The page's elements, and its line to the extension.
import type { FromPage } from "../src/chatMessages";

declare function acquireVsCodeApi(): { postMessage: (message: FromPage) => void };

const extension = acquireVsCodeApi();

export function post(message: FromPage): void {
  extension.postMessage(message);
}

export function find(selector: string): HTMLElement {
  const found = document.querySelector<HTMLElement>(selector);
  if (!found) throw new Error(`The page has no ${selector}.`);
  return found;
}

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}
