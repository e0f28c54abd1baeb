// Draws the plots, and copies them for print, where they cannot lay themselves out afresh.
(async () => {
  "use strict";
  const { plots } = JSON.parse(document.getElementById("contents").textContent);
  const touch = matchMedia("(pointer: coarse)").matches;
  if (touch) document.getElementById("hint").textContent = "To zoom, choose a tool above the plot.";

  const drawn = [];
  for (const [j, item] of plots.entries()) {
    const holder = document.getElementById(`plot-${j}`);
    const [root] = (await Bokeh.embed.embed_item(item, holder.id)).roots;
    await root.ready;
    const views = root.model.toolbar ? [root] : root.child_views;
    holder.addEventListener("dblclick", () => views.forEach((view) => view.reset()));
    if (touch) views.forEach((view) => (view.model.toolbar.tools[0].active = false)); // so that a swipe scrolls
    const paper = holder.appendChild(Object.assign(document.createElement("div"), { className: "paper" }));
    drawn.push({ views, paper });
  }

  function picture(view) {
    const { canvas } = view.export();
    if (canvas instanceof SVGElement) {
      canvas.setAttribute("viewBox", `0 0 ${view.bbox.width} ${view.bbox.height}`);
    }
    return canvas;
  }

  addEventListener("beforeprint", () => {
    for (const { views, paper } of drawn) paper.replaceChildren(...views.map(picture));
  });
  document.body.dataset.drawn = "";
})();
