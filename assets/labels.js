// What lies over and under the map's points: the regions' tints, their names, the classes' names and the key.
// It is drawn again when the view changes, and not while a slider moves.

const CELL = 6; // pixels, of the grid in which points are counted

const inPixels = (box, x, y) => [box.sx * x + box.ox - box.left, box.sy * y + box.oy - box.top];
const isInside = (box, [x, y]) => x >= 0 && y >= 0 && x < box.width && y < box.height;
const touches = (a, b, gap = 3) => a.x < b.x + b.width + gap && b.x < a.x + a.width + gap && a.y < b.y + b.height + gap && b.y < a.y + a.height + gap;

function annotate(plot, state) {
  const { data, overlay, boxes: [box] } = state;
  Object.assign(overlay.style, { left: `${box.left}px`, top: `${box.top}px`, width: `${box.width}px`, height: `${box.height}px` });
  overlay.replaceChildren();
  const context = sized(state.ground, plot);
  context.translate(box.left, box.top);
  context.beginPath();
  context.rect(0, 0, box.width, box.height);
  context.clip();
  const covered = tint(context, state);
  const classes = data.classes.map((label) => made(overlay, box, label, "span", "av-class")).filter(Boolean);
  for (const { rect, at } of classes) Object.assign(rect, { x: at[0] - rect.width / 2, y: at[1] - rect.height / 2 });

  const [taken, unnamed] = [[], []];
  for (const label of data.regions.map((region) => made(overlay, box, region, "button", "av-region")).filter(Boolean)) {
    const cost = (rect) =>
      covered(rect) + 60 * classes.filter((other) => touches(rect, other.rect)).length + 400 * taken.some((other) => touches(lineTo(rect, label.at), other, 0));
    // On a small map the names would hide the points, and the key has them.
    let rect = box.width >= 480 && freePlace(box, label, taken, cost);
    if (!rect) {
      label.element.lastChild.remove();
      label.rect = { width: label.element.offsetWidth, height: label.element.offsetHeight };
      rect = freePlace(box, label, taken, cost);
    }
    if (put(label.element, rect, taken)) leader(context, label, rect);
    if (!rect || label.element.lastChild.textContent !== label.name) unnamed.push(label);
  }
  showKey(state, unnamed);
  for (const { element, rect } of classes) {
    Object.assign(rect, { x: clamp(rect.x, 0, box.width - rect.width), y: clamp(rect.y, 0, box.height - rect.height) });
    put(element, !taken.some((other) => touches(rect, other)) && rect, taken);
  }
  return taken;
}

// A label's element and size, if what it names is in view.
function made(overlay, box, label, tag, className) {
  const at = inPixels(box, label.x, label.y);
  if (!isInside(box, at)) return null;
  const element = Object.assign(make(tag, className, overlay), { title: label.name });
  if (label.id) {
    element.dataset.region = label.id;
    element.style.setProperty("--av-colour", label.colour);
    make("span", "av-number", element, label.number);
  }
  make("span", "", element, label.brief ?? (label.name.length > 64 ? `${label.name.slice(0, 63)}…` : label.name));
  return { ...label, element, at, rect: { width: element.offsetWidth, height: element.offsetHeight } };
}

// The place around a label's anchor that hides the fewest points and is near, among those that touch no other label.
function freePlace(box, { at, rect: { width, height } }, taken, cost) {
  let [best, least] = [null, Infinity];
  for (let reach = 12; reach <= 140; reach += 16) {
    for (let turn = 0; turn < 16; turn++) {
      const [across, down] = [Math.cos((turn * Math.PI) / 8), Math.sin((turn * Math.PI) / 8)];
      const x = clamp(at[0] + across * (reach + width / 2) - width / 2, 2, box.width - width - 2);
      const y = clamp(at[1] + down * (reach + height / 2) - height / 2, 2, box.height - height - 2);
      const rect = { x, y, width, height };
      const total = cost(rect) + 0.8 * reach;
      if (total < least && !taken.some((other) => touches(rect, other))) [best, least] = [rect, total];
    }
  }
  return best;
}

function put(element, rect, taken) {
  if (!rect) return element.remove();
  Object.assign(element.style, { left: `${rect.x}px`, top: `${rect.y}px` });
  return taken.push(rect);
}

const nearestOn = (rect, [x, y]) => [clamp(x, rect.x, rect.x + rect.width), clamp(y, rect.y, rect.y + rect.height)];

// The box of the line from a label to what it names.
function lineTo(rect, at) {
  const [x, y] = nearestOn(rect, at);
  return { x: Math.min(x, at[0]), y: Math.min(y, at[1]), width: Math.abs(x - at[0]), height: Math.abs(y - at[1]) };
}

function leader(context, { at, colour }, rect) {
  Object.assign(context, { globalAlpha: 1, strokeStyle: colour, lineWidth: 1.5 });
  context.beginPath();
  context.moveTo(...at);
  context.lineTo(...nearestOn(rect, at));
  context.stroke();
}

// Tints the ground under each region. Returns how much a rectangle would hide, where a region's points count most.
function tint(context, { data, points, regionCodes, boxes: [box] }) {
  const [columns, rows] = [Math.ceil(box.width / CELL), Math.ceil(box.height / CELL)];
  const weights = new Uint8Array(columns * rows);
  const cells = data.regions.map(() => new Set());
  for (let i = 0; i < points.length / 2; i++) {
    const at = inPixels(box, points[2 * i], points[2 * i + 1]);
    if (!isInside(box, at)) continue;
    const cell = Math.floor(at[1] / CELL) * columns + Math.floor(at[0] / CELL);
    weights[cell] = Math.max(weights[cell], cells[regionCodes[i]]?.add(cell) ? 6 : 1);
  }
  cells.forEach((own, position) => {
    context.beginPath();
    for (const cell of own) {
      // A stray point gets no tint.
      if (![1, columns - 1, columns, columns + 1].some((step) => own.has(cell - step) || own.has(cell + step))) continue;
      const [x, y] = [((cell % columns) + 0.5) * CELL, (Math.floor(cell / columns) + 0.5) * CELL];
      context.moveTo(x + 1.6 * CELL, y);
      context.arc(x, y, 1.6 * CELL, 0, 2 * Math.PI);
    }
    Object.assign(context, { globalAlpha: 0.17, fillStyle: data.regions[position].colour }).fill();
  });
  return ({ x, y, width, height }) => {
    let sum = 0;
    for (let row = Math.floor(y / CELL); row * CELL < y + height; row++) {
      for (let column = Math.floor(x / CELL); column * CELL < x + width; column++) sum += weights[row * columns + column] ?? 0;
    }
    return sum;
  };
}

// `unnamed` is the regions in view whose whole name found no room on the map.
function showKey({ key, data }, unnamed) {
  key.replaceChildren();
  for (const { colour, words, faint } of data.key) {
    const entry = make("span", "", key);
    if (colour) Object.assign(make("i", "av-dot", entry).style, { background: colour, opacity: faint ? 0.35 : 1 });
    entry.append(words);
  }
  for (const { number, name, colour } of unnamed) {
    const entry = make("span", "", key);
    make("span", "av-number", entry, number).style.setProperty("--av-colour", colour);
    entry.append(name);
  }
}
