// The map's points, painted on a canvas under Plotly's frame. Without a graphics card this is many
// times quicker than WebGL, which is what lets the map follow a slider.

const RASTER_FROM = 20000; // points in view, from which each is a few pixels and not a circle

// Each panel's place in the frame, and its map from data to pixels.
function panelBoxes(plot, count) {
  return Array.from({ length: count }, (_, index) => {
    const [x, y] = ["xaxis", "yaxis"].map((name) => plot._fullLayout[name + (index ? index + 1 : "")]);
    const sx = x._length / (x.range[1] - x.range[0]);
    const sy = -y._length / (y.range[1] - y.range[0]);
    const box = { left: x._offset, top: y._offset, width: x._length, height: y._length, sx, sy };
    return { ...box, ox: x._offset - sx * x.range[0], oy: y._offset - sy * y.range[1] };
  });
}

function sized(canvas, plot) {
  const { width, height } = plot._fullLayout;
  const ratio = window.devicePixelRatio || 1;
  Object.assign(canvas, { width: width * ratio, height: height * ratio });
  Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
  const context = canvas.getContext("2d");
  context.scale(ratio, ratio);
  return context;
}

// Rows are painted in three passes, so that the faded lie under the trusted and the rest on top.
function paintPanel(context, box, points, { colourOf, passOf, palette, ringed, paled, ink }) {
  const passes = [[], [], []];
  for (let i = 0; i < points.length / 2; i++) {
    const x = box.sx * points[2 * i] + box.ox - box.left;
    const y = box.sy * points[2 * i + 1] + box.oy - box.top;
    if (x >= 0 && y >= 0 && x < box.width && y < box.height) passes[passOf(i)].push(i);
  }
  const inView = passes[0].length + passes[1].length + passes[2].length;
  context.save();
  context.beginPath();
  context.rect(box.left, box.top, box.width, box.height);
  context.clip();
  if (inView >= RASTER_FROM) paintRaster(context, box, points, passes, colourOf, palette);
  else {
    const radius = Math.min(5, Math.max(1.6, 0.21 * Math.sqrt((box.width * box.height) / inView)));
    passes.forEach((rows, pass) => {
      context.globalAlpha = [0.1, paled ? 0.33 : 0.88, 0.92][pass];
      const dots = palette.map(() => null);
      for (const i of rows) {
        const code = colourOf(i);
        const dot = (dots[code] ||= sprite(palette[code], radius, ringed && pass === 2 ? ink : null));
        const [x, y] = [box.sx * points[2 * i] + box.ox, box.sy * points[2 * i + 1] + box.oy];
        context.drawImage(dot, Math.round(x - dot.side / 2), Math.round(y - dot.side / 2), dot.side, dot.side);
      }
    });
  }
  context.restore();
  return inView;
}

const sprites = new Map();

function sprite(colour, radius, ring) {
  radius = Math.round(radius * 4) / 4;
  const ratio = window.devicePixelRatio || 1;
  const key = `${colour} ${radius} ${ring} ${ratio}`;
  if (!sprites.has(key)) {
    const side = 2 * Math.ceil(radius + 1);
    const canvas = Object.assign(document.createElement("canvas"), { width: side * ratio, height: side * ratio, side });
    const context = canvas.getContext("2d");
    context.scale(ratio, ratio);
    context.arc(side / 2, side / 2, radius, 0, 2 * Math.PI);
    context.fillStyle = colour;
    context.fill();
    if (ring) Object.assign(context, { strokeStyle: ring, lineWidth: radius / 4 }).stroke();
    sprites.set(key, canvas);
  }
  return sprites.get(key);
}

// Each cell of 2 × 2 pixels takes the mean colour of its rows, and is more solid the more it holds.
function paintRaster(context, box, points, passes, colourOf, palette) {
  const [width, height] = [Math.ceil(box.width / 2), Math.ceil(box.height / 2)];
  const sums = new Float32Array(4 * width * height);
  const colours = palette.map((colour) => [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16)));
  passes.forEach((rows, pass) => {
    const weight = pass ? 1 : 0.02;
    for (const i of rows) {
      const x = (box.sx * points[2 * i] + box.ox - box.left) >> 1;
      const cell = 4 * (((box.sy * points[2 * i + 1] + box.oy - box.top) >> 1) * width + x);
      const colour = colours[colourOf(i)];
      for (let channel = 0; channel < 3; channel++) sums[cell + channel] += weight * colour[channel];
      sums[cell + 3] += weight;
    }
  });
  const image = new ImageData(width, height);
  for (let cell = 0; cell < sums.length; cell += 4) {
    const weight = sums[cell + 3];
    if (!weight) continue;
    for (let channel = 0; channel < 3; channel++) image.data[cell + channel] = sums[cell + channel] / weight;
    image.data[cell + 3] = weight < 1 ? 40 : 150 + 35 * Math.log2(weight);
  }
  context.imageSmoothingEnabled = false;
  context.drawImage(picture(image), box.left, box.top, 2 * width, 2 * height);
}

function picture(image) {
  const canvas = Object.assign(document.createElement("canvas"), { width: image.width, height: image.height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// The server's raster of a large run. It moves with the axes until the server has drawn the new window.
function paintPicture(context, box, { window: [left, right, bottom, top] }, image) {
  context.save();
  context.beginPath();
  context.rect(box.left, box.top, box.width, box.height);
  context.clip();
  context.imageSmoothingEnabled = false;
  context.drawImage(image, box.sx * left + box.ox, box.sy * top + box.oy, box.sx * (right - left), box.sy * (bottom - top));
  context.restore();
}

function nearestPoint(boxes, points, x, y, reach) {
  const box = boxes.find((b) => x >= b.left && x <= b.left + b.width && y >= b.top && y <= b.top + b.height);
  let [best, least] = [-1, reach ** 2];
  for (let i = 0; box && i < points.length / 2; i++) {
    const square = (box.sx * points[2 * i] + box.ox - x) ** 2 + (box.sy * points[2 * i + 1] + box.oy - y) ** 2;
    if (square <= least) [best, least] = [i, square];
  }
  return best;
}
