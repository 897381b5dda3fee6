// The map: Plotly's frame for zoom and lasso, with hover and clicks worked out from the points.
// A lasso goes to the server as its outline, and is matched against all rows there.

const DOUBLE_CLICK_MS = 400;
const MAP_CONFIG = {
  ...PLOT_CONFIG,
  displayModeBar: true,
  doubleClick: false,
  modeBarButtonsToRemove: [],
};

views.map = async (root, data, send) => {
  root.classList.add("av-map");
  const first = !root.state;
  const layer = () => make("canvas", "", root);
  const state = (root.state ||= { canvas: layer(), ground: layer(), marks: layer(), cards: new Map() });
  const plot = plotIn(root, data.figure.layout.height);
  state.overlay ||= make("div", "av-overlay", root);
  state.key ||= make("div", "av-key", root);
  state.tooltip ||= make("div", "av-tooltip", root);
  const isSameMap = state.data?.projection === data.projection && state.data?.cards === data.cards;
  if (state.data?.cards !== data.cards) state.previews = new Map();
  if (!isSameMap) clearTimeout(state.timer);
  Object.assign(state, {
    data,
    send,
    points: decoded(data.points, Float32Array),
    rows: decoded(data.rows, Uint32Array),
    buckets: decoded(data.buckets),
    regionCodes: decoded(data.regionCodes),
    annotated: null,
    codes: data.panels.map((panel) => decoded(panel.codes)),
    pictures: data.raster?.pictures.map((bytes) => picture(new ImageData(decoded(bytes, Uint8ClampedArray), data.raster.width))),
    selected: data.selected ? decoded(data.selected) : null,
  });

  const layout = themed(root, { ...data.figure.layout, dragmode: plot._fullLayout?.dragmode ?? "pan" });
  const zoom = plot._fullLayout && isSameMap ? currentZoom(plot) : data.zoom;
  const whole = { "xaxis.range": data.figure.layout.xaxis.range, "yaxis.range": data.figure.layout.yaxis.range };
  state.reset = () => Plotly.relayout(plot, structuredClone(whole));
  for (const name of Object.keys(layout)) {
    if (zoom && /^[xy]axis/.test(name)) layout[name].range = name[0] === "x" ? zoom.slice(0, 2) : zoom.slice(2);
  }
  const home = { name: "reset", title: "Show everything", icon: Plotly.Icons.home, click: () => state.reset() };
  state.buttons ||= [["pan2d", "zoom2d", ...(data.explores ? ["lasso2d"] : [])], ["zoomIn2d", "zoomOut2d", home]];
  await Plotly.react(plot, structuredClone(data.figure.data), layout, { ...MAP_CONFIG, scrollZoom: Boolean(data.explores), modeBarButtons: state.buttons });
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
  data.panels.forEach(({ palette, decision, ringed, paled }, index) => {
    if (data.raster) return paintPicture(context, state.boxes[index], data.raster, state.pictures[index]);
    const codes = state.codes[index];
    const from = codes.length > n ? d * n : 0;
    const colourOf = decision ? (i) => codes[from + i] + 3 * trusted(i) : (i) => codes[from + i];
    const onTop = decision ? (i) => codes[from + i] === 1 && trusted(i) : (i) => (ringed || paled) && !trusted(i);
    const passOf = (i) => (selected && !selected[i] ? 0 : 1 + onTop(i));
    root.dataset.inView = paintPanel(context, state.boxes[index], points, { colourOf, passOf, palette, ringed, paled, ink });
  });
  if (data.raster) root.dataset.inView = data.inView;
  let total = data.raster?.trusted ?? 0;
  for (let i = 0; i < n; i++) total += trusted(i);
  Object.assign(state.canvas, { role: "img", ariaLabel: `Map of ${count(data.raster?.rows ?? n)} inputs, ${count(total)} of them trusted` });
  mark(root, plot, state, -1);
  const view = JSON.stringify(state.boxes[0]);
  if (state.annotated?.view !== view) {
    state.annotated = { view };
    showPreviews(state, annotate(plot, state));
  }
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
  plot.on("plotly_selected", (event) => event?.lassoPoints && Plotly.relayout(plot, { selections: [] }));
  state.overlay.onclick = (event) => state.send({ region: event.target.closest("[data-region]").dataset.region });

  const place = (event) => {
    const frame = root.getBoundingClientRect();
    return [event.clientX - frame.left, event.clientY - frame.top];
  };
  const pointAt = (at) => (state.boxes ? nearestPoint(state.boxes, state.points, ...at, 12) : -1);
  root.onpointermove = (event) => hover(root, state, event.buttons || event.target.closest(".av-region") ? -1 : pointAt(place(event)), ...place(event));
  root.onpointerleave = () => hover(root, state, -1);
  // Plotly covers the page while the button is down, so the pointer is followed on the window. Plotly takes a lasso
  // that ends where it began for a click, so the outline is kept here.
  root.addEventListener("pointerdown", (down) => {
    if (down.button || !down.target.closest(".av-plot") || down.target.closest(".modebar")) return;
    clearTimeout(state.opening);
    const path = [place(down)];
    const moved = (event) => path.push(place(event));
    const released = (up) => {
      window.removeEventListener("pointermove", moved, true);
      if (path.some(([x, y]) => Math.hypot(x - path[0][0], y - path[0][1]) > 4)) {
        return plot._fullLayout.dragmode === "lasso" && sendLasso(plot, state, path);
      }
      const twice = up.timeStamp - (state.clicked ?? -1000) < DOUBLE_CLICK_MS;
      state.clicked = up.timeStamp;
      const row = state.rows[pointAt(path[0])];
      if (twice) state.reset();
      else if (row !== undefined) state.opening = setTimeout(() => state.send({ row }), DOUBLE_CLICK_MS);
    };
    window.addEventListener("pointermove", moved, true);
    window.addEventListener("pointerup", released, { once: true, capture: true });
  }, true);
}

function sendLasso(plot, state, path) {
  const box = state.boxes.find((b) => isInside(b, [path[0][0] - b.left, path[0][1] - b.top]));
  if (!box || path.length < 3) return;
  clearTimeout(state.timer);
  state.send({ lasso: path.map(([x, y]) => [(x - box.ox) / box.sx, (y - box.oy) / box.sy]), zoom: currentZoom(plot) });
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
