// Coverage and risk at every pair of δ and ε. A click or a drag on either picture moves both sliders.

views.plane = (root, data) => {
  root.classList.add("av-plane");
  const { grid } = data;
  const drawn = JSON.stringify([grid, data.words, data.certified]);
  root.data = data;
  if (root.drawn !== drawn) {
    root.drawn = drawn;
    root.replaceChildren();
    const risk = (d, e) =>
      grid.trustedLabelled[d][e] ? grid.trustedFailed[d][e] / grid.trustedLabelled[d][e] : grid.labelledRows ? NaN : grid.expectedUnlabelled[d][e] / grid.trusted[d][e];
    planeRows(make("div", "av-plane-rows", root), data);
    root.markers = [
      planePicture(root, "Trusted", (d, e) => grid.trusted[d][e] / grid.rows, [37, 99, 201], 1),
      planePicture(root, grid.labelledRows ? "Errors among them" : "Expected errors", risk, [214, 84, 24], 0.5),
    ];
  }
  follow(root, () => {
    const at = planePlace(grid, stop(grid.deltas, "delta", data), stop(grid.epsilons, "epsilon", data));
    for (const marker of root.markers) Object.assign(marker.style, at);
  });
};

const planePlace = (grid, d, e) => ({ left: `${(100 * (e + 0.5)) / grid.epsilons.length}%`, top: `${(100 * (d + 0.5)) / grid.deltas.length}%` });

// δ's two ends in words, and the stop of a 0-1 error where there is room for it.
function planeRows(parent, { grid, words }) {
  const plain = grid.deltas.indexOf(null);
  make("small", "", parent, "Stricter δ").style.top = 0;
  const brief = (long) => long.replace(/^.* in the top /, "In the top ");
  if (plain >= 0) Object.assign(make("small", "", parent, brief(words[plain]).length > 14 ? "Right or wrong" : brief(words[plain])).style, { top: planePlace(grid, plain, 0).top, translate: "0 -50%" });
  make("small", "", parent, "Looser δ").style.bottom = 0;
}

// `power` under 1 tells small values apart. Where nothing is trusted there is no risk, and the cell stays clear.
function planePicture(root, title, valueAt, colour, power) {
  const { grid, certified } = root.data;
  const [width, height] = [grid.epsilons.length, grid.deltas.length];
  const values = Array.from({ length: width * height }, (_, cell) => valueAt(Math.floor(cell / width), cell % width));
  const most = Math.max(...values.filter(Number.isFinite), 1e-9);
  const image = new ImageData(width, height);
  values.forEach((value, cell) => image.data.set([...colour, Number.isFinite(value) ? 16 + 239 * (value / most) ** power : 0], 4 * cell));

  const figure = make("div", "av-plane-picture", root);
  make("small", "", figure, title);
  const field = Object.assign(make("div", "av-field", figure), { role: "img", ariaLabel: `${title}, at every error tolerance and trust threshold` });
  field.append(picture(image));
  const [d, e] = [grid.deltas.indexOf(certified?.delta), grid.epsilons.indexOf(certified?.epsilon)];
  if (d >= 0 && e >= 0) Object.assign(make("i", "av-spot av-promised", field).style, planePlace(grid, d, e));
  const marker = make("i", "av-spot", field);
  const axis = make("div", "av-ends", figure);
  for (const words of ["0", "threshold ε", "1"]) make("small", "", axis, words);
  const key = make("div", "av-ends", figure);
  make("small", "", key, "0%");
  const shades = [0, 0.1, 0.25, 0.5, 1].map((share) => `rgb(${colour} / ${0.06 + 0.94 * share ** power}) ${100 * share}%`.replace(/(\d),/g, "$1 "));
  make("i", "", key).style.background = `linear-gradient(to right, ${shades})`;
  make("small", "", key, `${Math.round(100 * most)}%`);

  const under = (event) => {
    const box = field.getBoundingClientRect();
    const cell = (along, count) => clamp(Math.floor(along * count), 0, count - 1);
    return [cell((event.clientY - box.top) / box.height, height), cell((event.clientX - box.left) / box.width, width)];
  };
  const steer = (event) => {
    const [row, column] = under(event);
    live.sliders?.move({ delta: grid.deltas[row], epsilon: grid.epsilons[column] });
  };
  field.onpointerdown = (event) => {
    if (event.button) return;
    field.setPointerCapture(event.pointerId);
    steer(event);
  };
  field.onpointermove = (event) => {
    if (field.hasPointerCapture(event.pointerId)) return steer(event);
    const [row, column] = under(event);
    const value = valueAt(row, column);
    field.title = `${root.data.words[row]}, ε = ${shown(grid.epsilons[column])}: ${Number.isFinite(value) ? percent(value) : "nothing is trusted"}`;
  };
  field.onlostpointercapture = () => live.sliders?.rest(0);
  return marker;
}
