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

// A view that lays itself out sets root.refit. Any other is stretched to its box.
function refitPlot(root) {
  const drawn = root.plot._fullLayout;
  if (!root.clientWidth || !drawn || Math.abs(drawn.width - root.clientWidth) <= 1) return;
  if (root.refit) return root.refit();
  Plotly.relayout(root.plot, { autosize: true });
  live.followers.get(root)?.update(); // Plotly's own event would come too late for a printer
}

function plotIn(root, height) {
  root.style.minHeight = `${height}px`;
  if (!root.plot) {
    root.plot = make("div", "av-plot", root);
    const observer = new ResizeObserver(() => {
      // Not at once: a new height would be a change that this observer has to report within the same frame.
      if (root.isConnected) return requestAnimationFrame(() => refitPlot(root));
      observer.disconnect();
      Plotly.purge(root.plot);
    });
    observer.observe(root);
  }
  root.plot.style.height = `${height}px`;
  return root.plot;
}

// No observer runs while a page is laid out for paper. With this class, a report takes the paper's width beforehand.
for (const moment of ["beforeprint", "afterprint"]) {
  addEventListener(moment, () => {
    document.documentElement.classList.toggle("av-printing", moment === "beforeprint");
    for (const plot of document.querySelectorAll(".av-plot")) refitPlot(plot.parentElement);
  });
}

// Plotly neither wraps text nor moves panels, so their room is worked out here, in pixels.
const CHART_ROOM = { line: 17, number: 34, tick: 48, gap: 16, colourBar: 56, legendKey: 56, tools: 24 };
const textRuler = document.createElement("canvas").getContext("2d");
const textLines = (text) => (text ? text.split("<br>") : []);

// Measures and wraps Plotly's markup in one font.
function lettering(family, size) {
  const width = (text, bold = text.includes("<b>")) => {
    textRuler.font = `${bold ? "bold " : ""}${size}px ${family}`;
    const plain = textLines(text).map((line) => line.replace(/<[^>]*>/g, "").replace(/&#?\w+;/g, "n"));
    return Math.max(0, ...plain.map((line) => textRuler.measureText(line).width));
  };
  const wrap = (text, room, { withinWords = true } = {}) => {
    const fits = (part) => width(part, text.includes("<b>")) <= room;
    const lines = [];
    for (const given of textLines(text)) {
      lines.push("");
      for (const word of given.match(/\s*\S+/g) ?? []) {
        for (const piece of fits(word.trim()) || !withinWords ? [word] : word.match(/<[^>]*>|&#?\w+;|./gu)) {
          if (!lines.at(-1) || fits(lines.at(-1) + piece)) lines[lines.length - 1] += piece;
          else lines.push(piece.trimStart());
        }
      }
    }
    return lines.join("<br>");
  };
  return { width, wrap, widest: (texts) => Math.max(0, ...texts.map((text) => width(text))) };
}

const mostLines = (texts) => Math.max(0, ...texts.map((text) => textLines(text).length));
const axisTitleRoom = (axis) => (axis.title?.text ? 8 + CHART_ROOM.line * mostLines([axis.title.text]) : 0);

// Wraps a vertical axis's words, and returns the width that they take.
function fitUpright(axis, chartWidth, length, letters) {
  if (axis.title?.text) axis.title.text = letters.wrap(axis.title.text, length + CHART_ROOM.gap);
  if (axis.showticklabels === false) return axisTitleRoom(axis);
  if (!axis.ticktext) return axisTitleRoom(axis) + CHART_ROOM.number;
  axis.ticktext = axis.ticktext.map((text) => letters.wrap(text, 0.45 * chartWidth));
  return axisTitleRoom(axis) + letters.widest(axis.ticktext) + 12;
}

// Wraps, turns or thins a horizontal axis's words, and returns the height that they take.
function fitLevel(axis, length, letters) {
  const { line, tick, gap } = CHART_ROOM;
  if (axis.title?.text) axis.title.text = letters.wrap(axis.title.text, length + gap / 2);
  if (axis.showticklabels === false) return axisTitleRoom(axis);
  axis.tickangle = 0;
  if (!axis.ticktext) {
    const crowded = !axis.range || (length * axis.dtick) / (axis.range[1] - axis.range[0]) < 0.6 * tick;
    if (axis.type === "log") axis.dtick = length < 6 * tick ? 2 : axis.dtick;
    else if (crowded) delete axis.dtick;
    if (length < 8 * tick) axis.nticks = Math.min(axis.nticks ?? Infinity, Math.round(length / tick) + 1);
    return axisTitleRoom(axis) + line + 4;
  }
  const slot = length / axis.ticktext.length;
  const level = axis.ticktext.map((text) => letters.wrap(text, slot - 6, { withinWords: false }));
  if (letters.widest(level) <= slot - 6 && mostLines(level) <= 3) {
    axis.ticktext = level;
    return axisTitleRoom(axis) + line * mostLines(level) + 4;
  }
  const kept = (_, index) => index % Math.ceil((0.8 * line) / slot) === 0;
  axis.tickvals = axis.tickvals.filter(kept);
  axis.ticktext = axis.ticktext.filter(kept).map((text) => text.replaceAll("<br>", ", "));
  const slanted = slot >= 1.2 * line && letters.width(axis.ticktext[0]) * Math.SQRT1_2 < slot / 2 + CHART_ROOM.number;
  axis.tickangle = slanted ? -45 : -90;
  return axisTitleRoom(axis) + letters.widest(axis.ticktext) * (slanted ? Math.SQRT1_2 : 1) + line;
}

// Lays a figure out for a width, in place. Panels that would be too narrow go into fewer columns, and the figure
// grows by what its legend, titles and ticks need. `meta` comes from Panels in alice_viz/figures/style.py.
function fitFigure(traces, layout, width, legendHeight) {
  const { line, gap, colourBar, legendKey, tools } = CHART_ROOM;
  const { columns: most = 1, narrowest = 0, panels: suffixes = [[""]] } = layout.meta ?? {};
  const letters = lettering(layout.font.family, layout.font.size);
  const panels = suffixes.map((own) => own.map((suffix) => ({ x: layout[`xaxis${suffix}`], y: layout[`yaxis${suffix}`] })));
  const given = structuredClone(panels);
  const [foot, head] = [given[0].at(-1).y.domain?.[0] ?? 0, given[0][0].y.domain?.[1] ?? 1];
  let tall = (layout.height - layout.margin.t - 48) * (head - foot);

  const beside = (parts) => Math.max(...parts.map(({ y }) => fitUpright(structuredClone(y), width, tall, letters)));
  const barred = traces.some((trace) => trace.colorbar || trace.marker?.showscale);
  const across = width - layout.margin.l - layout.margin.r - beside(given[0]) - (barred ? colourBar : 0);
  const between = gap + Math.max(gap, given.length > 1 ? beside(given[1]) : 0); // ticks stick out at a panel's ends
  const fitting = Math.max(1, Math.floor((across + between) / (narrowest + between)));
  const rows = Math.ceil(panels.length / Math.min(most, fitting));
  const columns = fitting >= most ? most : Math.ceil(panels.length / rows);
  const wide = Math.max(gap, (across - between * (columns - 1)) / columns);

  // What only the first column or the last row says passes to the panels that are there now.
  const below = panels.map((parts, index) => {
    const [start, lowest] = [index - (index % most), index + columns >= panels.length];
    const depths = parts.map(({ x, y }, part) => {
      if (columns < most) {
        const like = given[index % columns ? Math.min(given.length - 1, start + 1) : start][part].y;
        Object.assign(y, { title: { ...like.title }, showticklabels: like.showticklabels });
        x.title = { ...given.at(lowest ? -1 : 0)[part].x.title };
      }
      fitUpright(y, width, tall, letters);
      return fitLevel(x, wide, letters);
    });
    return depths.at(-1);
  });

  for (const { label, xref, x0, x1 } of layout.shapes ?? []) {
    const range = label?.text && x0 === x1 && layout[xref.replace("x", "xaxis")].range;
    const cramped = range && (wide * (x0 - range[0])) / (range[1] - range[0]) < letters.width(label.text) + gap / 2;
    if (cramped) Object.assign(label, { xanchor: "left", text: ` ${label.text}` });
  }
  const notes = (layout.annotations ?? []).filter((note) => !note.textangle);
  for (const note of notes) {
    note.text = lettering(layout.font.family, note.font?.size ?? layout.font.size).wrap(note.text, wide);
    if (note.name === "title") note.align = "left";
  }
  for (const trace of traces) if (trace.name) trace.name = letters.wrap(trace.name, width - legendKey);
  const [titles, others] = [true, false].map((titled) => notes.filter((note) => (note.name === "title") === titled));
  const titleLines = mostLines(titles.map((note) => note.text.replace("<b></b>", "")));
  const above = titleLines ? line * titleLines + 5 : 0;
  const names = panels[0][0].y.ticktext ?? [];
  tall = Math.max(tall, names.length * line * mostLines([...names, ...others.map((note) => note.text)]));

  const tops = [0];
  for (let row = 0; row < rows; row++) {
    tops.push(tops[row] + tall + Math.max(...below.slice(row * columns, (row + 1) * columns)) + gap + above);
  }
  const down = tops[rows - 1] + tall;
  const share = (pixels, whole) => Math.min(1, Math.max(0, pixels / whole));
  panels.forEach((parts, index) => {
    const [left, top] = [(index % columns) * (wide + between), tops[Math.floor(index / columns)]];
    const ownHead = parts[0].y.domain?.[1] ?? 1;
    for (const { x, y } of parts) {
      x.domain = [left, left + wide].map((end) => share(end, columns * (wide + between) - between));
      y.domain = (y.domain ?? [0, 1]).map((end) => 1 - share(top + (tall * (ownHead - end)) / (head - foot), down));
    }
  });
  const last = tops[rows] - down - gap - above;
  const [over, under] = layout.xaxis.side === "top" ? [last, 0] : [0, last];
  // Plotly's tools get a line of their own where they are always shown, or would be sure to cover the legend.
  const clear = width < 500 || !matchMedia("(hover: hover)").matches ? tools : 0;
  Object.assign(layout.margin, { t: 12 + clear + legendHeight + above + over, b: 8 + under });
  Object.assign(layout, { width, height: Math.round(layout.margin.t + down + layout.margin.b) });
  Object.assign(layout.legend, { y: 1 - clear / layout.height, maxheight: 2000 }); // so that it never scrolls
}

// Predicted against true at a pair of stops. `stops` comes from alice_viz.figures.predictions.prediction_stops.
function pointSorter([, diagonal, ...kinds], stops) {
  const [buckets, failed] = [decoded(stops.buckets), decoded(stops.failed)];
  const points = [];
  for (const { customdata, x, y, hovertext } of kinds) {
    customdata.forEach((point, i) => (points[point] = { x: x[i], y: y[i], hovertext: hovertext[i] }));
  }
  return (d, e) => {
    const sorted = kinds.map((kind) => ({ ...kind, customdata: [], x: [], y: [], hovertext: [] }));
    points.forEach((point, i) => {
      const cell = d * points.length + i;
      const kind = sorted[2 * (buckets[cell] > e) + failed[cell]];
      for (const key in point) kind[key].push(point[key]);
    });
    // A kind without points keeps its place in the legend, or the chart would jump during a drag.
    return [stops.bands[d], diagonal, ...sorted.map((kind) => (kind.x.length ? kind : { ...kind, x: [null], y: [null] }))];
  };
}

views.chart = (root, data) => {
  const plot = plotIn(root, root.plot?.layout?.height ?? data.figure.layout.height);
  plot.style.contain = "inline-size"; // or the last drawing would keep its box from shrinking
  let drawn = null;
  const sorted = data.stops && pointSorter(data.figure.data, data.stops);
  const draw = () => {
    const index = data.frames?.length ? stop(data.deltas, "delta", data) : -1;
    const follows = data.figure.layout.shapes?.some((shape) => shape.name === "epsilon");
    const epsilon = follows ? live.values.epsilon : undefined;
    const width = root.clientWidth || 700; // a folded chart has none
    const pair = sorted ? [stop(data.stops.deltas, "delta", data), stop(data.stops.epsilons, "epsilon", data)] : [];
    if (drawn === `${index} ${epsilon} ${width} ${pair}`) return;
    drawn = `${index} ${epsilon} ${width} ${pair}`;
    const frame = data.frames?.[index];
    // How a legend wraps is known once it is drawn, so a change in its height takes a second drawing.
    for (let pass = 0; pass < 2; pass++) {
      const layout = themed(root, { ...data.figure.layout, uirevision: data.revision, ...(frame && { annotations: frame.annotations }) });
      for (const shape of layout.shapes ?? []) {
        if (shape.name === "epsilon" && epsilon !== undefined) shape.x0 = shape.x1 = epsilon;
      }
      const traces = structuredClone(sorted ? sorted(...pair) : (frame ?? data.figure).data);
      const allowed = root.legendHeight ?? (layout.showlegend ? 29 : 0);
      fitFigure(traces, layout, width, allowed);
      Plotly.react(plotIn(root, layout.height), traces, layout, { ...PLOT_CONFIG, responsive: false });
      root.legendHeight = Number(plot.querySelector(".legend .bg")?.getAttribute("height") ?? 0);
      if (Math.abs(root.legendHeight - allowed) <= 2) break;
    }
  };
  root.refit = draw;
  follow(root, draw, true);
};
