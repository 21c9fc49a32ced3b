// For rehearsal.py. It judges by what the browser has drawn, and not by the deck's own sums.
() => {
  const SMALLEST_TEXT = 16; // px
  const SMALLEST_FIGURE = 0.85; // of its size in a notebook
  const CLIPPING = "pre, .jp-OutputArea-output, .jp-InputArea-editor";
  const deck = window.rlcampDeck;
  const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
  const shown = (selector) =>
    [...deck.stage.node.querySelectorAll(`:scope > [data-deck="on"] :is(${selector})`)].filter((node) =>
      node.checkVisibility({ visibilityProperty: true }),
    );

  function rawFormula(prose) {
    if (prose.querySelector('mjx-merror, mjx-mtext[style*="red"]')) return "a formula has an error";
    const copy = prose.cloneNode(true);
    for (const node of copy.querySelectorAll("code, mjx-container")) node.remove();
    const raw = /\$[^$]+\$|\\[a-zA-Z]{2,}/.exec(copy.textContent);
    return raw && `a formula is not rendered: ${raw[0].slice(0, 60)}`;
  }

  function unfinished() {
    const { cells, notes } = deck.slides[deck.index];
    const prose = [...cells, ...notes].filter((cell) => cell.model.type === "markdown");
    const nodes = prose.map((cell) => cell.node.querySelector(".jp-RenderedMarkdown"));
    return [
      ...nodes.map((node) => (node?.children.length ? rawFormula(node) : "a cell is not rendered")),
      ...shown("img").map((img) => !img.naturalWidth && "a picture does not load"),
      ...shown(".jp-OutputArea-output").map(
        (node) => /^(Loading|Error displaying) widget|^\[Sliders/.test(node.textContent) && "a widget does not load",
      ),
    ].filter(Boolean);
  }

  async function settle() {
    for (let patience = 400; ; await pause(25)) {
      if (!deck.settled || deck.stage.node.offsetHeight !== deck.stage.height) continue;
      if (!unfinished().length || patience-- <= 0) break;
    }
    deck.draw();
  }

  function misfits() {
    const problems = [];
    const blocks = shown("p, li, h1, h2, h3, table, pre, img, details, mjx-math, .cm-line, " + CLIPPING);
    const floor = document.querySelector(".deck-footer").getBoundingClientRect().top;
    for (const node of blocks) {
      const box = node.getBoundingClientRect();
      const cut = node.clientWidth && node.matches(CLIPPING) && node.scrollWidth > node.clientWidth + 1;
      if (cut || box.left < 0 || box.top < 0 || box.right > innerWidth || box.bottom > floor) {
        problems.push("it overflows the screen");
      }
    }
    if (!blocks.length) problems.push("it is empty");
    const { node: stage } = deck.stage;
    const scale = stage.getBoundingClientRect().width / stage.offsetWidth;
    const sizes = shown("p, li, td, pre, .cm-line").map((node) => parseFloat(getComputedStyle(node).fontSize));
    const smallest = Math.round(scale * Math.min(...sizes));
    if (smallest < SMALLEST_TEXT) {
      problems.push(`its text shrinks to ${smallest} px to fit; shorten or split its largest piece`);
    }
    for (const img of shown("img")) {
      const share = img.getBoundingClientRect().width / (img.getAttribute("width") ?? img.naturalWidth);
      if (share < SMALLEST_FIGURE) problems.push(`a figure shrinks to ${Math.round(100 * share)}% to fit`);
      if (!img.alt.trim()) problems.push("a picture has no alt text");
    }
    return problems;
  }

  const reported = new Set();
  function errors() {
    const outputs = deck.notebook.widgets.flatMap(({ model }) => {
      const all = Array.from({ length: model.outputs?.length ?? 0 }, (_, i) => model.outputs.get(i));
      return all.filter((output) => output.type === "error" && !reported.has(output));
    });
    for (const output of outputs) reported.add(output);
    return outputs.map((x) => x.toJSON()).map((x) => `a cell fails: ${x.ename}: ${x.evalue.slice(0, 300)}`);
  }

  /** Step to the end of this page, and say what is wrong with it. */
  window.inspectPage = async () => {
    await settle();
    while (!deck.endsPage && deck.step(1)) await settle();
    const problems = [...unfinished(), ...misfits(), ...errors()];
    for (const option of shown("details")) {
      option.open = true;
      deck.draw();
      problems.push(...misfits().map((problem) => `with an answer open, ${problem}`));
      option.open = false;
    }
    deck.draw();
    const title = deck.slides[deck.index].cells[0].model.sharedModel.getSource().split("\n")[0];
    return { slide: deck.index + 1, title: title.slice(0, 50), problems: [...new Set(problems)] };
  };
}
