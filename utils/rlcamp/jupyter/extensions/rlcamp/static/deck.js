// Present the open notebook. Its own cells are the slides, so the kernel, the sliders and the
// formulas are JupyterLab's.

import { exerciseIn } from "./labs.js";
import { blocksOf, isCode, slidesOf, source, trains } from "./slides.js";
import { Speaker } from "./speaker.js";
import { Stage } from "./stage.js";

const KEYS = [
  ["→ Space PgDn", "next; cells run as you reach them"],
  ["← PgUp", "back"],
  ["↓ ↑ Home End", "next, previous, first or last slide"],
  ["12 Enter", "go to slide 12"],
  ["Shift+Enter", "run this page's code again"],
  ["I", "interrupt the kernel"],
  ["C", "show or fold the code that draws figures"],
  ["Shift+A", "show or hide this exercise's answer"],
  ["S", "speaker notes and timings, in a second window"],
  ["F", "full screen"],
  ["B", "blank the screen"],
  ["E", "leave for JupyterLab"],
  ["?", "these keys"],
];

function element(tag, className, parent, textContent = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className, textContent }));
}

export async function open(app, path) {
  const panel = await app.commands.execute("docmanager:open", { path });
  await panel.context.ready;
  await panel.revealed;
  await Promise.all(panel.content.widgets.map((cell) => cell.ready));
  window.rlcampDeck = new Deck(app, panel);
}

class Deck {
  showCode = false;
  typed = "";
  queue = Promise.resolve();
  running = 0;
  speaker = new Speaker();
  answers = new Map();

  constructor(app, panel) {
    Object.assign(this, { app, panel, notebook: panel.content, stage: new Stage(panel.content) });
    this.footer = element("div", "deck-footer", document.body);
    this.help = element("dl", "deck-help", document.body);
    for (const [key, action] of KEYS) {
      element("dt", "", this.help, key);
      element("dd", "", this.help, action);
    }
    element("button", "deck-return", document.body, "Back to the slides").onclick = () =>
      this.present(true);

    addEventListener("keydown", (event) => this.#press(event), true);
    addEventListener("dblclick", (event) => this.#inProse(event) && event.stopPropagation(), true);
    addEventListener("resize", () => this.#drawSoon());
    document.addEventListener("rlcamp-lab-opening", () => this.present(false));
    // One answer of a quiz at a time, so that there is room for it.
    addEventListener("click", ({ target }) => {
      const chosen = this.presenting && target.closest?.("summary")?.parentNode;
      if (chosen) for (const each of chosen.parentNode.children) if (each !== chosen) each.open = false;
    });
    new ResizeObserver(() => {
      if (this.stage.node.offsetHeight !== this.stage.height) this.#drawSoon();
    }).observe(this.stage.node);

    this.#anchorAt(Number(sessionStorage.getItem(this.#memory)));
    this.present(true);
  }

  get slides() {
    return slidesOf(this.notebook.widgets);
  }

  /** Whether no cell is running or waiting to, and the page has been fitted since. */
  get settled() {
    return !this.running && !this.timer;
  }

  get #memory() {
    return `rlcamp:${this.panel.context.path}`;
  }

  present(on) {
    if (on) this.app.shell.activateById(this.panel.id);
    this.presenting = on;
    document.body.classList.toggle("deck-on", on);
    this.stage.node.classList.toggle("deck-stage", on);
    for (let node = this.stage.node.parentNode; node !== document.body; node = node.parentNode) {
      node.classList.toggle("deck-around", on);
    }
    if (on) this.#drawSoon();
    else this.anchor?.cell.node.scrollIntoView();
  }

  /** Go one step on, or back. Returns false at the end. */
  step(by) {
    this.draw();
    const target = this.steps[this.at + by];
    if (target) this.anchor = target.first;
    else if (this.slides[this.index + by]) this.#anchorAt(this.index + by, by < 0);
    else return false;
    this.draw();
    return true;
  }

  go(index) {
    this.#anchorAt(index);
    this.draw();
  }

  // The place is a block, not a number: pages change as outputs arrive.
  #anchorAt(index, atEnd = false) {
    const { slides } = this;
    const { cells } = slides[Math.max(0, Math.min(index, slides.length - 1))];
    this.anchor = atEnd ? { cell: cells.at(-1), part: Infinity } : { cell: cells[0], part: 0 };
  }

  draw() {
    this.timer = clearTimeout(this.timer);
    if (!this.presenting) return;
    const { slides } = this;
    const holds = (slide) => slide.cells.includes(this.anchor.cell);
    if (!slides.some(holds)) this.#anchorAt(this.index); // the cell was deleted in JupyterLab
    this.index = slides.findIndex(holds);
    const slide = slides[this.index];
    for (const cell of slide.cells) if (cell.rendered === false) cell.rendered = true;
    const blocks = blocksOf(slide, this.showCode);
    this.stage.resize();
    this.steps = this.stage.paginate(blocks).flatMap((page) => {
      const starts = [...page.keys()].filter((i) => i === 0 || page[i].pauses);
      return starts.map((i, n) => ({ page, first: page[i], count: starts[n + 1] ?? page.length }));
    });
    const { cell, part } = this.anchor;
    const place = blocks.findLastIndex((block) => block.cell === cell && block.part <= part);
    this.at = this.steps.findLastIndex(({ first }) => blocks.indexOf(first) <= place);
    const { page, count } = this.steps[this.at];
    this.stage.show(blocks, page, count);
    this.visible = [...new Set(page.slice(0, count).map((block) => block.cell))];
    this.endsPage = count === page.length;

    const left = this.steps.length - 1 - this.at;
    this.#say(this.index ? "" : "Press ? for the keys, and S for speaker notes");
    this.footer.dataset.place = `${"· ".repeat(left)}${this.index + 1} / ${slides.length}`;
    this.footer.style.setProperty("--done", (this.index + 1) / slides.length);
    this.speaker.update(slides, this.index, left);
    sessionStorage.setItem(this.#memory, this.index);
    this.#runUpTo(slide);
  }

  #drawSoon() {
    this.timer ??= setTimeout(() => this.draw(), 30);
  }

  #say(text) {
    this.footer.textContent = text;
  }

  /** Run, in the notebook's order, all that has not run up to this slide's end. A training run
   * waits until it is in view, as its growing curve is the show. */
  #runUpTo(slide) {
    const cells = this.notebook.widgets;
    const seen = cells.indexOf(this.visible.at(-1));
    for (const [i, cell] of cells.slice(0, cells.indexOf(slide.cells.at(-1)) + 1).entries()) {
      if (!isCode(cell) || cell.node.dataset.run) continue;
      if (i > seen && trains(cell)) break;
      this.#run(cell);
    }
  }

  #run(cell) {
    const { sessionContext } = this.panel;
    cell.node.dataset.run = "queued";
    this.running += 1;
    this.footer.classList.add("deck-busy");
    this.queue = this.queue.then(async () => {
      try {
        await sessionContext.ready;
        await cell.constructor.execute(cell, sessionContext);
      } catch (error) {
        console.warn(error); // the kernel was restarted, or the cell deleted
      }
      if (!cell.isDisposed) cell.node.dataset.run = "done";
      this.footer.classList.toggle("deck-busy", --this.running > 0);
      this.#drawSoon();
    });
  }

  #runAgain() {
    const code = this.visible.filter(isCode);
    const edited = code.filter((cell) => cell.node.contains(document.activeElement));
    for (const cell of edited.length ? edited : code) this.#run(cell);
    document.activeElement.blur();
  }

  /** Add the answer to this slide's exercise as the next slide, or take it away again. */
  async #toggleAnswer() {
    const { sharedModel } = this.notebook.model;
    const cells = this.notebook.widgets;
    const slide = this.slides[this.index];
    if (this.answers.has(slide.cells[0])) {
      this.anchor = this.answers.get(slide.cells[0]);
      this.answers.delete(slide.cells[0]);
      sharedModel.deleteCell(cells.indexOf(slide.cells[0]));
      return this.draw();
    }
    const card = slide.cells.find((cell) => exerciseIn(cell.node));
    if (!card) return this.#say("This slide has no exercise.");
    const name = `${/labs\/(\w+)\.py/.exec(source(card))?.[1]}.${exerciseIn(card.node)}`;
    const { contents } = this.app.serviceManager;
    const file = await contents.get(`answers/${name}.txt`, { content: true }).catch(() => null);
    if (!file) return this.#say("This copy of the course has no solutions.");
    const index = 1 + Math.max(...[...slide.cells, ...slide.notes].map((x) => cells.indexOf(x)));
    const metadata = { slideshow: { slide_type: "subslide" } };
    sharedModel.insertCell(index, { cell_type: "markdown", source: file.content, metadata });
    const cell = this.notebook.widgets[index];
    await cell.ready;
    this.answers.set(cell, this.anchor);
    this.anchor = { cell, part: 0 };
    this.draw();
  }

  #inProse({ target }) {
    return this.presenting && target.closest?.(".jp-MarkdownCell");
  }

  #press(event) {
    if (!this.presenting || document.querySelector(".jp-Dialog")) return;
    const { key, target } = event;
    const typing = target.closest?.(".deck-stage :is(.cm-content, input, textarea, select)");
    const sliding = target.closest?.('[data-deck="on"] .noUi-handle') && /^Arrow/.test(key);
    const runs = key === "Enter" && (event.shiftKey || event.ctrlKey || event.metaKey);
    if (sliding || (typing && !runs && !/^(Escape|Page)/.test(key))) return;
    event.stopPropagation(); // JupyterLab's own keys would add and delete cells unseen
    if (!runs && (event.ctrlKey || event.metaKey || event.altKey)) return;
    const action = runs ? () => this.#runAgain() : this.#action(event);
    if (!action) return;
    event.preventDefault();
    if (!runs) document.activeElement.blur();
    if (key !== "?") this.help.classList.remove("deck-open");
    action();
    if (!/^\d$/.test(key)) this.typed = "";
  }

  #action({ key, shiftKey }) {
    if (/^\d$/.test(key)) return () => this.#say(`Go to slide ${(this.typed += key)}`);
    const blank = () => document.body.classList.toggle("deck-blank");
    const next = () => this.step(1);
    const back = () => this.step(-1);
    return {
      arrowright: next,
      pagedown: next,
      " ": shiftKey ? back : next,
      arrowleft: back,
      pageup: back,
      arrowdown: () => this.go(this.index + 1),
      arrowup: () => this.go(this.index - 1),
      home: () => this.go(0),
      end: () => this.go(Infinity),
      enter: this.typed && (() => this.go(this.typed - 1)),
      escape: () => this.draw(),
      i: () => this.panel.sessionContext.session?.kernel?.interrupt(),
      c: () => {
        this.showCode = !this.showCode;
        this.draw();
      },
      a: shiftKey && (() => this.#toggleAnswer()),
      s: () => {
        if (this.speaker.open((event) => this.#press(event))) this.draw();
        else this.#say("Allow pop-up windows for this page, and press S again.");
      },
      f: () =>
        document.fullscreenElement ? document.exitFullscreen() : document.body.requestFullscreen(),
      b: blank,
      ".": blank, // what a presenter's remote sends
      e: () => this.present(false),
      "?": () => this.help.classList.toggle("deck-open"),
    }[key.toLowerCase()];
  }
}
