// The δ and ε sliders. They publish while they move, and tell the server once they rest.
// A δ of null is the stop of an error that is only 0 or 1 (alice_viz/tables/tolerance.py).

const KEYBOARD_REST_MS = 200;
// As alice_viz.competence.settings.shown_epsilon.
const shown = (value) => String(Number(value.toPrecision(value > 0.999 && value < 1 ? (value > 1 - 1e-6 ? 12 : 7) : 4)));

// A regression's δ in its box. `amount` comes from alice_viz.tables.amounts.typed_as.
function amountText(delta, { factor }) {
  const value = Number((delta * factor).toPrecision(10));
  const plain = value === 0 || (value >= 1e-4 && value < 1e15);
  return (plain ? value.toLocaleString("en-US", { maximumSignificantDigits: 10 }) : value.toExponential()) + (factor === 100 ? "%" : "");
}

// Takes "$20,000", "20k" and "12,5". Commas group thousands wherever they can, as they do in the box.
// A label without a unit may be in any currency.
function typedAmount(text, { factor, unit }) {
  const bare = text.replace(unit || /\p{Sc}/u, "").replace(/\s/g, "");
  const [, digits, size] = bare.match(/^(.*?)([kM]?)$/);
  const plain = /^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(digits) ? digits.replaceAll(",", "") : digits.replace(",", ".");
  return plain ? Number(((Number(plain) * ({ k: 1e3, M: 1e6 }[size] ?? 1)) / factor).toPrecision(12)) : NaN;
}

// The values that were sent, for as long as the server's answer to them may still come.
const awaited = ({ sent }) => (sent && Date.now() - sent.time < 4000 ? sent.values : {});

views.sliders = (root, data, send) => {
  const state = (live.sliders = root.state ||= buildSliders(root));
  Object.assign(state, { data, send });
  // An answer to an earlier move must not pull a slider back from under the user's hand.
  const behind = Object.entries(awaited(state)).some(([name, value]) => data[name] !== value);
  if ((state.moving || behind) && state.scale === data.scale) return;
  Object.assign(state, { sent: null, scale: data.scale, words: data.words });
  for (const [name, slider] of Object.entries(state.sliders)) {
    slider.stops = name === "epsilon" && data.grouped ? [data.epsilon] : data[`${name}s`];
    slider.range.max = Math.max(1, slider.stops.length - 1);
    slider.range.disabled = slider.stops.length < 2;
    slider.number.readOnly = Boolean(data.offline);
    slider.box.hidden = name === "delta" && slider.stops.length < 2;
    slider.box.classList.toggle("av-idle", slider.stops.length < 2);
  }
  publish({ delta: data.delta, epsilon: data.epsilon });
  showSliders(state);
};

function buildSliders(root) {
  root.classList.add("av-sliders");
  const state = { sliders: {} };
  // The other slider may show a value that one on its way to the server replaces, so only what changed is sent.
  const commit = (values) => {
    clearTimeout(state.timer);
    Object.assign(state, { moving: null, sent: { values: { ...awaited(state), ...values }, time: Date.now() } });
    state.send(values);
  };
  // The plane moves them in the same way. A value that is no stop of its slider is left out.
  state.move = (values) => {
    const stops = Object.fromEntries(Object.entries(values).filter(([name, value]) => state.sliders[name].stops.includes(value)));
    state.moving = { ...state.moving, ...stops };
    clearTimeout(state.timer);
    publish(stops);
    showSliders(state);
  };
  state.rest = (delay) => {
    clearTimeout(state.timer);
    if (state.moving) state.timer = setTimeout(() => commit(state.moving), delay);
  };
  for (const [name, title] of [["delta", "Error tolerance (δ)"], ["epsilon", "Trust threshold (ε)"]]) {
    const box = make("div", "av-slider", root);
    make("span", "av-label", box, title);
    const number = Object.assign(make("input", "", box), { inputMode: "decimal", ariaLabel: `Exact ${name}`, placeholder: "–" });
    const range = Object.assign(make("input", "", box), { type: "range", min: 0, step: 1, ariaLabel: title });
    const under = make("div", "av-under", box);
    const slider = (state.sliders[name] = { box, number, range, under, hint: make("small", "", under) });
    range.oninput = () => state.move({ [name]: slider.stops[range.value] });
    range.onchange = () => state.rest(state.byPointer ? 0 : KEYBOARD_REST_MS);
    range.onpointerup = () => state.rest(0); // a drag that ends where it began changes nothing
    range.onpointerdown = () => (state.byPointer = true);
    range.addEventListener("keydown", () => (state.byPointer = false));
    number.oninput = () => (slider.typing = true);
    number.onblur = () => (slider.typing = false);
    number.onchange = () => {
      slider.typing = false;
      const amount = name === "delta" && state.data.amount;
      const value = amount ? typedAmount(number.value, amount) : Number(number.value.replace(",", "."));
      const written = amount ? (delta) => amountText(delta, amount) : shown;
      const valid = number.value.trim() && Number.isFinite(value) && value >= 0 && (name === "delta" || value <= 1);
      const at = state.data.certified?.[name];
      if (valid) return commit({ ...state.moving, [name]: typeof at === "number" && written(at) === written(value) ? at : value });
      showSliders(state);
      slider.hint.textContent = name === "delta" ? "Give a number of at least 0." : "Give a number from 0 to 1.";
    };
  }
  const { under, hint } = state.sliders.epsilon;
  state.badge = Object.assign(make("span", "av-badge", under), { role: "status" });
  state.back = make("button", "av-back", under, "Go to certified");
  under.append(hint);
  state.back.onclick = () => {
    state.move({ delta: state.data.certified.delta, epsilon: state.data.certified.epsilon });
    state.rest(0);
  };
  return state;
}

function showSliders({ sliders, badge, back, data, words }) {
  for (const [name, { range, number, stops, typing }] of Object.entries(sliders)) {
    range.value = stops.indexOf(live.values[name]);
    range.ariaValueText = live.values[name] === null ? "" : shown(live.values[name]);
    if (!typing) number.value = range.ariaValueText;
    range.style.setProperty("--av-filled", `${(100 * range.value) / range.max}%`);
  }
  const box = sliders.delta.number;
  if (data.amount && !sliders.delta.typing) box.value = amountText(live.values.delta, data.amount);
  box.style.minWidth = data.amount ? `${box.value.length + 1}ch` : "";
  sliders.delta.hint.textContent = sliders.delta.range.ariaValueText = words[sliders.delta.range.value];
  const at = data.certified;
  const there = Boolean(at) && at.delta === live.values.delta && at.epsilon === live.values.epsilon;
  badge.textContent = there ? at.words : "not certified";
  badge.title = there ? at.reason : data.uncertified;
  badge.classList.toggle("av-certified", there && at.holds);
  back.hidden = there || !at?.holds || !sliders.delta.stops.includes(at.delta);
  sliders.epsilon.hint.textContent = at || data.offline ? "" : "see Threshold";
  if (data.grouped && !sliders.epsilon.typing) sliders.epsilon.number.value = "by group";
}
