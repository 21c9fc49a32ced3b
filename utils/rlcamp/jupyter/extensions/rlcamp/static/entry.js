// What JupyterLab loads as a prebuilt extension. The rest is plain modules, with no build step.
{
  const here = document.currentScript.src;
  const load = (name) => import(new URL(name, here));

  const plugin = {
    id: "rlcamp:plugin",
    autoStart: true,
    async activate(app) {
      const sheet = Object.assign(document.createElement("link"), {
        rel: "stylesheet",
        href: new URL("style.css", here),
      });
      document.head.append(sheet);
      (await load("labs.js")).install(app);
      const { rlcampDeck } = JSON.parse(document.getElementById("jupyter-config-data").textContent);
      if (rlcampDeck) {
        // Not awaited: the layout is restored only after every plugin has started.
        Promise.all([load("deck.js"), app.restored]).then(([deck]) => deck.open(app, rlcampDeck));
      }
    },
  };

  (window._JUPYTERLAB ??= {}).rlcamp = {
    init() {},
    get: async () => () => ({ __esModule: true, default: plugin }),
  };
}
