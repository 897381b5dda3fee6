// The map: Plotly's frame for zoom and lasso, with hover and clicks worked out from the points.
// A lasso goes to the server as its outline, and is matched against all rows there.

const MAP_CONFIG = {
  ...PLOT_CONFIG,
  displayModeBar: true,
  doubleClick: false,
  modeBarButtonsToRemove: [],
};

views.map = async (root, data, send) => {
  root.classList.add("av-map");
  const first = !root.state;
  const state = (root.state ||= { canvas: make("canvas", "", root), marks: make("canvas", "", root), cards: new Map() });
  const plot = plotIn(root, data.figure.layout.height);
  state.tooltip ||= make("div", "av-tooltip", root);
  Object.assign(state, {
    data,
    send,
    points: decoded(data.points, Float32Array),
    rows: decoded(data.rows, Uint32Array),
    buckets: decoded(data.buckets),
    codes: data.panels.map((panel) => decoded(panel.codes)),
    pictures: data.raster?.pictures.map((bytes) => picture(new ImageData(decoded(bytes, Uint8ClampedArray), data.raster.width))),
    selected: data.selected ? decoded(data.selected) : null,
  });

  const layout = themed(root, { ...data.figure.layout, dragmode: plot._fullLayout?.dragmode ?? "pan" });
  const zoom = plot._fullLayout ? currentZoom(plot) : data.zoom;
  const whole = { "xaxis.range": data.figure.layout.xaxis.range, "yaxis.range": data.figure.layout.yaxis.range };
  state.reset = () => Plotly.relayout(plot, structuredClone(whole));
  for (const name of Object.keys(layout)) {
    if (zoom && /^[xy]axis/.test(name)) layout[name].range = name[0] === "x" ? zoom.slice(0, 2) : zoom.slice(2);
  }
  for (const label of layout.annotations) {
    if (label.name?.startsWith("region:")) label.bgcolor = layout.hoverlabel.bgcolor;
  }
  const home = { name: "reset", title: "Show everything", icon: Plotly.Icons.home, click: () => state.reset() };
  state.buttons ||= [["pan2d", "zoom2d", ...(data.offline ? [] : ["lasso2d"])], ["zoomIn2d", "zoomOut2d", home]];
  await Plotly.react(plot, structuredClone(data.figure.data), layout, { ...MAP_CONFIG, scrollZoom: !data.offline, modeBarButtons: state.buttons });
  if (first) listen(root, plot, state);
  follow(root, () => paint(root, plot, state), true);
};

const currentZoom = (plot) => [...plot._fullLayout.xaxis.range, ...plot._fullLayout.yaxis.range];

function paint(root, plot, state) {
  if (!plot._fullLayout) return;
  const { data, points, buckets, selected } = state;
  const n = points.length / 2;
  const [d, e] = [stop(data.deltas, "delta", data), stop(data.epsilons, "epsilon", data)];
  const trusted = (i) => buckets[d * n + i] > e;
  const context = sized(state.canvas, plot);
  const ink = getComputedStyle(root).color;
  state.boxes = panelBoxes(plot, data.panels.length);
  data.panels.forEach(({ palette, decision, ringed }, index) => {
    if (data.raster) return paintPicture(context, state.boxes[index], data.raster, state.pictures[index]);
    const codes = state.codes[index];
    const from = codes.length > n ? d * n : 0;
    const colourOf = decision ? (i) => codes[from + i] + 3 * trusted(i) : (i) => codes[from + i];
    const onTop = decision ? (i) => codes[from + i] === 1 && trusted(i) : (i) => ringed && !trusted(i);
    const passOf = (i) => (selected && !selected[i] ? 0 : 1 + onTop(i));
    root.dataset.inView = paintPanel(context, state.boxes[index], points, { colourOf, passOf, palette, ringed, ink });
  });
  if (data.raster) root.dataset.inView = data.inView;
  let total = data.raster?.trusted ?? 0;
  for (let i = 0; i < n; i++) total += trusted(i);
  Object.assign(state.canvas, { role: "img", ariaLabel: `Map of ${count(data.raster?.rows ?? n)} inputs, ${count(total)} of them trusted` });
  mark(root, plot, state, -1);
}

// Rings around the opened input and the one under the pointer, in every panel.
function mark(root, plot, state, pointed) {
  const context = sized(state.marks, plot);
  Object.assign(context, { strokeStyle: getComputedStyle(root).color, lineWidth: 2 });
  for (const i of [state.rows.indexOf(state.data.opened), pointed].filter((i) => i >= 0)) {
    for (const box of state.boxes) {
      const [x, y] = [box.sx * state.points[2 * i] + box.ox, box.sy * state.points[2 * i + 1] + box.oy];
      if (x < box.left || x > box.left + box.width || y < box.top || y > box.top + box.height) continue;
      context.beginPath();
      context.arc(x, y, 8, 0, 2 * Math.PI);
      context.stroke();
    }
  }
}

function listen(root, plot, state) {
  const repaint = () => paint(root, plot, state);
  root.markRow = (row) => state.boxes && mark(root, plot, state, state.rows.indexOf(row));
  plot.on("plotly_afterplot", repaint);
  plot.on("plotly_relayouting", () => {
    state.frame ||= requestAnimationFrame(() => {
      state.frame = 0;
      repaint();
    });
  });
  plot.on("plotly_relayout", (change) => {
    repaint();
    if (!Object.keys(change).some((key) => key.includes("range"))) return;
    clearTimeout(state.timer);
    state.timer = setTimeout(() => root.isConnected && state.send({ zoom: currentZoom(plot) }), state.data.windowed ? 250 : 700);
  });
  plot.on("plotly_selected", (event) => {
    if (!event?.lassoPoints) return;
    const along = (letter) => Object.entries(event.lassoPoints).find(([name]) => name[0] === letter)[1];
    const ys = along("y");
    state.send({ lasso: along("x").map((x, i) => [x, ys[i]]), zoom: currentZoom(plot) });
    Plotly.relayout(plot, { selections: [] });
  });
  plot.on("plotly_clickannotation", (event) => state.send({ region: event.annotation.name.slice("region:".length) }));

  const under = (event) => {
    const frame = root.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    return [state.boxes ? nearestPoint(state.boxes, state.points, x, y, 12) : -1, x, y];
  };
  root.onpointermove = (event) => hover(root, state, ...(event.buttons ? [-1] : under(event)));
  root.onpointerleave = () => hover(root, state, -1);
  // Plotly covers the page while the button is down, so the release is heard on the window.
  root.addEventListener("pointerdown", (down) => {
    if (down.button || down.target.closest(".modebar, .annotation")) return;
    const released = (up) => {
      if (Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) > 4) return;
      const twice = up.timeStamp - (state.clicked ?? -1000) < 350;
      state.clicked = up.timeStamp;
      const [i] = under(up);
      if (twice) state.reset();
      else if (i >= 0) state.send({ row: state.rows[i] });
    };
    window.addEventListener("pointerup", released, { once: true, capture: true });
  }, true);
}

async function hover(root, state, i, x, y) {
  const { tooltip, data, cards } = state;
  const row = (state.hovered = i >= 0 ? state.rows[i] : -1);
  point(row);
  if (row < 0 || !data.cards) return tooltip.classList.remove("av-open");
  const address = `${data.cards}${row}`;
  if (!cards.has(address)) cards.set(address, fetch(address).then((r) => (r.ok ? r.text() : ""), () => ""));
  const card = await cards.get(address);
  if (state.hovered !== row) return;
  tooltip.innerHTML = card;
  const n = state.rows.length;
  const bucket = state.buckets[stop(data.deltas, "delta", data) * n + i];
  const trusted = bucket > stop(data.epsilons, "epsilon", data);
  const score = bucket ? `above ${shown(data.epsilons[bucket - 1])}` : "0";
  make("small", "", tooltip, `score ${score}: ${trusted ? "trusted" : "not trusted"}`);
  tooltip.classList.add("av-open");
  const left = x + 16 + tooltip.offsetWidth > root.clientWidth ? x - 16 - tooltip.offsetWidth : x + 16;
  const top = Math.max(0, Math.min(y - 20, root.clientHeight - tooltip.offsetHeight));
  Object.assign(tooltip.style, { left: `${left}px`, top: `${top}px` });
}
