// A notebook's cells as slides, and a slide as blocks: the pieces between which a page may break.

const SHORT = 10; // lines of code that stay on one page with their output
const WORDS_PER_MINUTE = 130;

export const source = (cell) => cell.model.sharedModel.getSource();
export const isCode = (cell) => cell.model.type === "code";
export const kind = (cell) => cell.model.getMetadata("slideshow")?.slide_type ?? "-";
export const trains = (cell) => /\.run\((?!(show=)?False)/.test(source(cell));
const draws = (cell) => /\b(show|explore\w*)\(/.test(source(cell));
const isLong = (cell) => source(cell).split("\n").length > SHORT;

/** Each slide has `cells` to show, and `notes` to say. */
export function slidesOf(cells) {
  const slides = [];
  for (const cell of cells.filter((each) => kind(each) !== "skip")) {
    if (!slides.length || ["slide", "subslide"].includes(kind(cell))) {
      slides.push({ cells: [], notes: [] });
    }
    slides.at(-1)[kind(cell) === "notes" ? "notes" : "cells"].push(cell);
  }
  return slides.filter((slide) => slide.cells.length);
}

/** A block `pauses` if it waits for a key, and is `glued` if no page may begin with it. */
export function blocksOf(slide, showCode) {
  return slide.cells.flatMap((cell, i) => {
    const blocks = isCode(cell) ? codeBlocks(cell, showCode) : proseBlocks(cell);
    const answers = i > 0 && isCode(cell) && source(slide.cells[i - 1]).includes("**Predict");
    blocks[0].pauses = answers || kind(cell) === "fragment";
    return blocks.map((block, part) => ({ ...block, cell, part }));
  });
}

function proseBlocks(cell) {
  const nodes = [...(cell.node.querySelector(".jp-RenderedMarkdown")?.children ?? [])];
  if (!nodes.length) return [{ node: cell.node.querySelector(".jp-Cell-inputWrapper") }];
  const leadsOn = (node) => node?.matches("h1, h2, h3, h4") || /:\s*$/.test(node?.textContent);
  return nodes.map((node, i) => ({ node, glued: node.matches("details") || leadsOn(nodes[i - 1]) }));
}

function codeBlocks(cell, showCode) {
  const input = cell.node.querySelector(".jp-Cell-inputWrapper");
  const area = cell.node.querySelector(".jp-Cell-outputWrapper");
  const outputs = [...area.querySelectorAll(":scope > .jp-OutputArea > .jp-OutputArea-child")];
  const awaited = cell.node.dataset.run !== "done" && !outputs.length;
  const figure = draws(cell) || trains(cell);
  area.classList.toggle("deck-awaited", awaited && figure);
  const results = (awaited && figure ? [area] : outputs).map((node, i) => ({
    node,
    glued: i > 0 && !outputs[i - 1].querySelector("img"),
  }));
  // A few lines that only draw a figure say less than the figure does.
  const drawn = area.querySelector("img") || (cell.node.dataset.run !== "done" && draws(cell));
  if (!showCode && results.length && drawn && !isLong(cell) && !trains(cell)) return results;
  if (results.length) Object.assign(results[0], { glued: !isLong(cell), pauses: isLong(cell) });
  return [{ node: input }, ...results];
}

/** Minutes to `talk` through a slide, and for the room to `work` on its exercise. */
export function minutesOf(slide) {
  const prose = [...slide.cells, ...slide.notes].filter((cell) => !isCode(cell)).map(source);
  const text = prose.join(" ").replace(/!\[[^\]]*\]/g, "");
  const words = text.replace(/\$\$?[^$]+\$\$?/g, " formula ").match(/[A-Za-z]{2,}/g) ?? [];
  const sights = slide.cells.filter(isCode).length + (text.match(/\$\$[^$]+\$\$/g)?.length ?? 0);
  const stated = slide.cells[0].model.getMetadata("slideshow")?.minutes;
  return {
    talk: stated > 0 ? Number(stated) : words.length / WORDS_PER_MINUTE + sights / 2,
    work: Number(/\*\*About\*\* (\d+) minutes/.exec(text)?.[1] ?? 0),
  };
}
