// The learner's loop: a link opens its lab file beside the lesson, at the exercise's function,
// and a lab file is saved when the learner turns back to the notebook.

const LAB = /(?:^|\/)(labs\/\w+\.py)(?:[?#]|$)/;
const isLab = (widget) => LAB.test(widget.context?.path ?? "");

export function install(app) {
  const documents = () => [...app.shell.widgets("main")];

  const follow = (event) => {
    const link = event.target.closest?.(".jp-Notebook a[href]");
    const path = link?.origin === location.origin && LAB.exec(link.pathname)?.[1];
    if (!path || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    const neighbour = documents().find(isLab);
    const lesson = documents().find((widget) => widget.node.contains(link));
    const options = neighbour
      ? { mode: "tab-after", ref: neighbour.id }
      : { mode: "split-right", ref: lesson.id };
    const name = link.dataset.function ?? exerciseIn(link.closest(".jp-Cell"));
    document.dispatchEvent(new Event("rlcamp-lab-opening"));
    app.commands
      .execute("docmanager:open", { path, factory: "Editor", options })
      .then((widget) => widget && goTo(widget, name));
  };
  document.addEventListener("click", follow, true);

  document.addEventListener("focusout", (event) => {
    const widget = documents().find((each) => isLab(each) && each.node.contains(event.target));
    const left = widget && !widget.node.contains(event.relatedTarget);
    // Only within the page: a dialog, such as the one that offers to discard edits, is no reason.
    if (left && event.relatedTarget?.closest(".jp-NotebookPanel") && widget.context.model.dirty) {
      widget.context.save();
    }
  });
}

/** The function that a cell's exercise card is about, if it is such a card. */
export function exerciseIn(node) {
  return /Exercise:\s*(\w+)/.exec(node.querySelector("blockquote h3 code")?.parentNode.textContent)?.[1];
}

async function goTo(widget, name) {
  await widget.context.ready;
  await widget.revealed;
  const { editor } = widget.content;
  const lines = widget.context.model.toString().split("\n");
  const first = lines.findLastIndex((line) => line.startsWith(`def ${name}(`));
  if (first < 0) return;
  const after = lines.findIndex((line, i) => i > first && /^[^\s)]/.test(line));
  const body = lines.slice(first, after < 0 ? undefined : after);
  const stub = body.findIndex((line) => line.trim().startsWith("raise NotImplementedError"));
  const line = first + (stub < 0 ? body.findLastIndex((text) => text.trim()) : stub);
  await new Promise(requestAnimationFrame); // a new editor has no size yet
  editor.setCursorPosition({ line, column: lines[line].search(/\S/) }, { scroll: false });
  const view = editor.editor;
  const top = view.state.doc.line(first + 1).from;
  view.dispatch({ effects: view.constructor.scrollIntoView(top, { y: "start", yMargin: 40 }) });
  editor.focus();
}
