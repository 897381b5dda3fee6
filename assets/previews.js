// Thumbnails or texts in place of some of the map's points, once it is zoomed in.

const PREVIEWS_FROM_ZOOM = 1.9;
const MOST_PREVIEWS = 120;

// `taken` is the labels' rectangles. The server is asked once the view has come to rest.
function showPreviews(state, taken) {
  const { data, points, rows, overlay, boxes: [box] } = state;
  const [left, right] = data.figure.layout.xaxis.range;
  clearTimeout(state.previewTimer);
  if (!data.previews || (box.sx * (right - left)) / box.width < PREVIEWS_FROM_ZOOM) return;
  const [width, height] = data.previews.pictures ? [38, 38] : [150, 32];
  const chosen = [];
  for (let i = 0; i < rows.length && chosen.length < MOST_PREVIEWS; i++) {
    const [x, y] = inPixels(box, points[2 * i], points[2 * i + 1]);
    const rect = { x: x - width / 2, y: y - height / 2, width, height, i };
    const fits = isInside(box, [rect.x, rect.y]) && isInside(box, [rect.x + width, rect.y + height]);
    const isFree = (others, gap) => !others.some((other) => touches(rect, other, gap));
    if (fits && state.selected?.[i] !== 0 && isFree(taken, 2) && isFree(chosen, 12)) chosen.push(rect);
  }
  const view = state.annotated;
  state.previewTimer = setTimeout(async () => {
    const missing = chosen.map(({ i }) => rows[i]).filter((row) => !state.previews.has(row));
    if (missing.length) {
      const found = await fetch(`${data.previews.address}?rows=${missing}`).then((r) => (r.ok ? r.json() : []), () => []);
      found.forEach((preview, position) => state.previews.set(missing[position], preview));
    }
    if (state.annotated !== view) return;
    for (const rect of chosen.filter(({ i }) => state.previews.has(rows[i]))) {
      const preview = state.previews.get(rows[rect.i]);
      const element = data.previews.pictures
        ? Object.assign(make("img", "av-preview", overlay), { src: preview, alt: "An input" })
        : make("span", "av-preview", overlay, preview);
      const borderColor = data.regions[state.regionCodes[rect.i]]?.colour ?? "";
      Object.assign(element.style, { left: `${rect.x}px`, top: `${rect.y}px`, width: `${width}px`, height: `${height}px`, borderColor });
    }
  }, 120);
}
