// The speaker's window: this slide's notes, what comes next, and the clock against the plan.

import { isCode, minutesOf, source } from "./slides.js";

const PAGE = `
  <header>
    <div><b id="clock"></b><span>elapsed; click to restart</span></div>
    <div><b id="plan"></b><span id="total"></span></div>
    <div><b id="budget"></b><span id="place"></span></div>
  </header>
  <main id="notes" class="jp-RenderedHTMLCommon"></main>
  <footer id="next"></footer>`;

const clock = (minutes) => {
  const seconds = Math.floor(minutes * 60);
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
};
const sum = (slides, part) => slides.reduce((total, slide) => total + minutesOf(slide)[part], 0);
const length = (slides) => sum(slides, "talk") + sum(slides, "work");

function titleOf({ cells: [cell] }) {
  if (isCode(cell)) return source(cell).split("\n").at(-1);
  const text = source(cell).split("\n")[0].replace(/^[>#\s]+|[*`$\\]/g, "");
  return text.length > 110 ? `${text.slice(0, 110)}…` : text;
}

export class Speaker {
  /** Returns false if the browser blocks the window. */
  open(onKey) {
    this.window = window.open("", "rlcamp-speaker", "width=860,height=680");
    if (!this.window) return false;
    const page = this.window.document;
    page.title = "Speaker notes";
    page.head.querySelector("style")?.remove();
    page.head.append(page.createElement("style"));
    page.body.className = "deck-speaker jp-ThemedContainer";
    page.body.innerHTML = PAGE;
    page.onkeydown = onKey;
    this.began ??= Date.now();
    page.getElementById("clock").onclick = () => (this.began = Date.now());
    const tick = () => this.#write("clock", clock((Date.now() - this.began) / 60000));
    this.window.clearInterval(this.timer);
    this.timer = this.window.setInterval(tick, 500);
    tick();
    // MathJax adds its rules through the object model, so copying the elements would miss them.
    const rules = [...document.styleSheets].flatMap((sheet) => [...sheet.cssRules]);
    page.head.lastChild.textContent = rules.map((rule) => rule.cssText).join("\n");
    return true;
  }

  update(slides, index, stepsLeft) {
    if (!this.window || this.window.closed) return;
    const { talk, work } = minutesOf(slides[index]);
    const [talking, working] = ["talk", "work"].map((part) => Math.round(sum(slides, part)));
    this.#write("plan", clock(length(slides.slice(0, index))));
    this.#write("total", `planned here, of ${talking} min talk + ${working} min exercises`);
    this.#write("budget", clock(talk + work));
    this.#write("place", `for slide ${index + 1} of ${slides.length}`);
    const following = slides[index + 1] ? titleOf(slides[index + 1]) : "the end";
    this.#write("next", `Next: ${stepsLeft ? "more of this slide, then " : ""}${following}`);
    const notes = slides[index].notes.map(({ node }) => node.querySelector(".jp-RenderedMarkdown"));
    const copies = notes.filter(Boolean).map((node) => node.cloneNode(true));
    const main = this.window.document.getElementById("notes");
    main.replaceChildren(...(copies.length ? copies : ["This slide has no notes."]));
  }

  #write(id, text) {
    this.window.document.getElementById(id).textContent = text;
  }
}
