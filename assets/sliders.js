// The δ and ε sliders. They publish while they move, and tell the server once they rest.

const KEYBOARD_REST_MS = 200;
// As alice_viz.competence.settings.shown_epsilon.
const shown = (value) => String(Number(value.toPrecision(value > 0.999 && value < 1 ? (value > 1 - 1e-6 ? 12 : 7) : 4)));

views.sliders = (root, data, send) => {
  const state = (root.state ||= buildSliders(root));
  Object.assign(state, { data, send });
  // An answer to an earlier move must not pull a slider back from under the user's hand.
  const awaited = state.sent && Date.now() - state.sent.time < 4000;
  const behind = awaited && Object.entries(state.sent.values).some(([name, value]) => data[name] !== value);
  if ((state.moving || behind) && state.error === data.error) return;
  Object.assign(state, { sent: null, error: data.error });
  for (const [name, slider] of Object.entries(state.sliders)) {
    slider.stops = name === "epsilon" && data.grouped ? [data.epsilon] : data[`${name}s`];
    slider.range.max = Math.max(1, slider.stops.length - 1);
    slider.range.value = slider.stops.indexOf(data[name]);
    slider.range.disabled = slider.stops.length < 2;
    // A link may set δ outside (0, 1], where it does matter to a 0-1 error. It must be possible to set it back.
    slider.number.disabled = name === "delta" && slider.range.disabled && data[name] > 0 && data[name] <= 1;
    slider.number.readOnly = Boolean(data.offline);
    slider.box.hidden = name === "delta" && Boolean(data.plain) && slider.stops.length < 2;
    slider.box.classList.toggle("av-idle", slider.stops.length < 2);
    slider.hint.textContent = data.hints[name];
  }
  publish({ delta: data.delta, epsilon: data.epsilon });
  showSliders(state);
};

function buildSliders(root) {
  root.classList.add("av-sliders");
  const state = { sliders: {} };
  const commit = (values) => {
    Object.assign(state, { moving: false, sent: { values, time: Date.now() } });
    state.send(values);
  };
  for (const [name, title] of [["delta", "Error tolerance (δ)"], ["epsilon", "Trust threshold (ε)"]]) {
    const box = make("div", "av-slider", root);
    make("span", "av-label", box, title);
    const number = Object.assign(make("input", "", box), { inputMode: "decimal", ariaLabel: `Exact ${name}` });
    const range = Object.assign(make("input", "", box), { type: "range", min: 0, step: 1, ariaLabel: title });
    const slider = (state.sliders[name] = { box, number, range, hint: make("small", "", box) });
    range.oninput = () => {
      state.moving = true;
      clearTimeout(state.timer);
      publish({ [name]: slider.stops[range.value] });
      showSliders(state);
    };
    const rest = (delay) => {
      clearTimeout(state.timer);
      if (state.moving) state.timer = setTimeout(() => commit({ ...live.values }), delay);
    };
    range.onchange = () => rest(state.byPointer ? 0 : KEYBOARD_REST_MS);
    range.onpointerup = () => rest(0); // a drag that ends where it began changes nothing
    range.onpointerdown = () => (state.byPointer = true);
    range.addEventListener("keydown", () => (state.byPointer = false));
    number.onchange = () => {
      const value = Number(number.value.replace(",", "."));
      const valid = number.value.trim() && Number.isFinite(value) && value >= 0 && (name === "delta" || value <= 1);
      const at = state.data.certified;
      if (valid) return commit({ ...live.values, [name]: at && shown(at[name]) === shown(value) ? at[name] : value });
      showSliders(state);
      slider.hint.textContent = name === "delta" ? "Give a number of at least 0." : "Give a number from 0 to 1.";
    };
  }
  state.badge = make("span", "av-badge", state.sliders.epsilon.box);
  state.badge.role = "status";
  return state;
}

function showSliders({ sliders, badge, data }) {
  for (const [name, { range, number }] of Object.entries(sliders)) {
    number.value = range.ariaValueText = shown(live.values[name]);
    range.style.setProperty("--av-filled", `${(100 * range.value) / range.max}%`);
  }
  const at = data.certified;
  const there = Boolean(at) && at.delta === live.values.delta && at.epsilon === live.values.epsilon;
  badge.textContent = there ? at.words : "not certified";
  badge.title = there ? at.reason : data.uncertified;
  badge.classList.toggle("av-certified", there && at.holds);
  if (data.grouped) sliders.epsilon.number.value = "by group";
}
