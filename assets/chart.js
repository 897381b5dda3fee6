// A Plotly figure in the page's theme. Plotly.react keeps the user's zoom from one drawing to the next.

const PLOT_CONFIG = {
  responsive: true,
  displaylogo: false,
  showSendToCloud: false,
  modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d", "zoomIn2d", "zoomOut2d"],
};

function themed(root, layout) {
  const style = getComputedStyle(root);
  const ink = style.color;
  const paper = style.getPropertyValue("--st-background-color").trim() || "#fff";
  return {
    ...structuredClone(layout),
    font: { family: style.fontFamily, color: ink, size: 13 },
    hoverlabel: { namelength: -1, bgcolor: paper, bordercolor: ink, font: { color: ink } },
    modebar: { bgcolor: "rgba(0,0,0,0)", color: "#8b93a1", activecolor: ink },
    template: { data: { bar: [{ error_x: { color: ink }, error_y: { color: ink } }] }, layout: { shapedefaults: { line: { color: ink } } } },
  };
}

function plotIn(root, height) {
  root.style.minHeight = `${height}px`;
  if (!root.plot) {
    root.plot = make("div", "av-plot", root);
    const observer = new ResizeObserver(() => {
      if (!root.isConnected) {
        observer.disconnect();
        Plotly.purge(root.plot);
      } else if (root.clientWidth && root.plot._fullLayout && Math.abs(root.plot._fullLayout.width - root.clientWidth) > 1) {
        Plotly.Plots.resize(root.plot);
      }
    });
    observer.observe(root);
  }
  root.plot.style.height = `${height}px`;
  return root.plot;
}

views.chart = (root, data) => {
  const plot = plotIn(root, data.figure.layout.height);
  let drawn = null;
  const draw = () => {
    const index = data.frames?.length ? stop(data.deltas, "delta", data) : -1;
    const follows = data.figure.layout.shapes?.some((shape) => shape.name === "epsilon");
    const epsilon = follows ? live.values.epsilon : undefined;
    if (drawn === `${index} ${epsilon}`) return;
    drawn = `${index} ${epsilon}`;
    const frame = data.frames?.[index];
    const layout = themed(root, { ...data.figure.layout, uirevision: data.revision, ...(frame && { annotations: frame.annotations }) });
    for (const shape of layout.shapes ?? []) {
      if (shape.name === "epsilon" && epsilon !== undefined) shape.x0 = shape.x1 = epsilon;
    }
    Plotly.react(plot, structuredClone((frame ?? data.figure).data), layout, PLOT_CONFIG);
  };
  follow(root, draw, true);
};
