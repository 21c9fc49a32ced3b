// Fit blocks on the screen: break a slide into pages, and show each page as large as it can be.

// Magnifications of [text, pictures] on a 1280 x 720 screen. Prose is 15 px before it is magnified.
const READABLE = [
  [1.9, 1.9], [1.8, 1.8], [1.7, 1.7], [1.6, 1.6], [1.5, 1.5], [1.5, 1.35], [1.45, 1.25], [1.4, 1.15],
];
// Only for what cannot be broken.
const CRAMPED = [
  [1.4, 1.05], [1.3, 1.05], [1.3, 0.95], [1.2, 0.95], [1.1, 0.85], [1, 0.75], [0.8, 0.6], [0.6, 0.4],
];
const SIZES = [...READABLE, ...CRAMPED];
const PARTS = ".jp-Cell, .jp-Cell-inputWrapper, .jp-Cell-outputWrapper";
const WIDE = ".jp-RenderedMarkdown, .jp-OutputArea-output, .jp-OutputArea-output pre, .jp-InputArea-editor";

export class Stage {
  constructor(notebook) {
    this.notebook = notebook;
    this.node = notebook.widgets[0].node.parentElement;
    this.marked = new Set();
    this.resize();
  }

  resize() {
    this.unit = Math.min(innerWidth / 1280, innerHeight / 720);
    document.body.style.setProperty("--deck-unit", this.unit);
  }

  /** The fewest pages on which `blocks` are readable. */
  paginate(blocks) {
    const groups = [];
    for (const block of blocks) {
      if (block.glued && groups.length) groups.at(-1).push(block);
      else groups.push([block]);
    }
    const fits = (page) => {
      this.#mark(blocks, page, page.length);
      return this.#fits(READABLE.at(-1));
    };
    if (fits(blocks)) return [blocks];
    const pages = [];
    for (const group of groups) {
      if (pages.length && fits([...pages.at(-1), ...group])) pages.at(-1).push(...group);
      else pages.push([...group]);
    }
    return pages;
  }

  /** Show the first `count` blocks of `page`, and keep room for the others. */
  show(blocks, page, count) {
    this.#mark(blocks, page, count);
    let [low, high] = [0, SIZES.length - 1];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.#fits(SIZES[middle])) high = middle;
      else low = middle + 1;
    }
    this.#fits(SIZES[low]);
    this.height = this.node.offsetHeight;
  }

  #mark(blocks, page, count) {
    const states = new Map();
    for (const { node, cell } of blocks) {
      for (const part of [node, ...cell.node.querySelectorAll(PARTS)]) states.set(part, "off");
    }
    // Backward, so that a container is "on" if any block in it is.
    for (const [i, { node, cell }] of [...page.entries()].reverse()) {
      for (const part of [node, node.closest(PARTS), cell.node]) {
        states.set(part, i < count ? "on" : "waiting");
      }
    }
    for (const node of this.marked) if (!states.has(node)) delete node.dataset.deck;
    for (const [node, state] of states) if (node.dataset.deck !== state) node.dataset.deck = state;
    this.marked = new Set(states.keys());
  }

  #fits([text, pictures]) {
    const { style } = this.node;
    style.setProperty("--deck-scale", text * this.unit);
    style.setProperty("--deck-pictures", pictures / text);
    if (this.node.offsetHeight * text > 650) return false;
    const cells = [...this.node.querySelectorAll(":scope > [data-deck]")];
    const parts = cells.flatMap((cell) => [...cell.querySelectorAll(WIDE)]);
    return parts.every((part) => part.scrollWidth <= part.clientWidth + 1 || !part.clientWidth);
  }
}
