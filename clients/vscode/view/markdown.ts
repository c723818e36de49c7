// Draws the server's Markdown. It can hold no HTML, link or image, whatever a model has written.
import hljs from "highlight.js/lib/common";
import MarkdownIt from "markdown-it";

const LONGEST_COLOURED = 20_000; // a streaming answer is drawn anew a dozen times a second

const renderer = new MarkdownIt({
  html: false,
  highlight: (code, language) =>
    hljs.getLanguage(language) && code.length <= LONGEST_COLOURED ? hljs.highlight(code, { language }).value : "",
}).disable(["link", "image", "autolink", "reference"]);

export function markdown(text: string): HTMLElement {
  const element = document.createElement("div");
  element.innerHTML = renderer.render(text).replaceAll("\u2060", ""); // the server's disarming mark, or it is copied
  return element;
}
