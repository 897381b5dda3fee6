// The sliders' values, shared by everything on the page that follows a drag.
// The scripts of this folder are joined into one, in the order that alice_viz/resources.py gives.

const live = { values: {}, followers: new Map(), frame: 0 };
const views = {};

function publish(values) {
  live.values = { ...live.values, ...values };
  for (const [element, follower] of live.followers) {
    if (!element.isConnected) live.followers.delete(element);
    else if (!follower.heavy) follower.update();
  }
  // Charts redraw at most once a frame, and after the numbers have been painted.
  live.frame ||= requestAnimationFrame(() =>
    setTimeout(() => {
      live.frame = 0;
      for (const follower of live.followers.values()) if (follower.heavy) follower.update();
    }),
  );
}

function follow(element, update, heavy = false) {
  live.followers.set(element, { update, heavy });
  return update();
}

// The position of the live value among an element's own stops, or else of the value it was drawn for.
function stop(stops, name, data) {
  const index = stops.indexOf(live.values[name]);
  return index >= 0 ? index : Math.max(0, stops.indexOf(data[name]));
}

function make(tag, className, parent, text) {
  const element = parent.appendChild(document.createElement(tag));
  if (className) element.className = className;
  if (text !== undefined) element.textContent = text;
  return element;
}

function decoded(text, Type = Uint8Array) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = characters.charCodeAt(i);
  return new Type(bytes.buffer);
}

// As alice_viz.text.percent.
function percent(share) {
  if (share > 0 && share < 0.0005) return "<0.1%";
  if (share >= 0.9995 && share < 1) return ">99.9%";
  const tenths = share * 1000;
  const halfway = Number.isInteger(share * 400) && tenths % 1 === 0.5; // Python rounds an exact half to even
  const text = (halfway ? (2 * Math.round(tenths / 2)) / 10 : share * 100).toFixed(1);
  return `${text.replace(/\.0$/, "")}%`;
}

const clamp = (value, least, most) => Math.max(least, Math.min(value, most));
const count = (value) => Math.round(value).toLocaleString("en-US");

// HTML that the server has escaped. A click on a row or a region is sent back, and hovering marks a row on the map.
views.panel = (root, data, send) => {
  if (root.html !== data.html) root.innerHTML = root.html = data.html;
  const rowOf = (event) => Number(event.target.closest("[data-row]")?.dataset.row ?? -1);
  root.onclick = (event) => {
    const region = event.target.closest("[data-region]")?.dataset.region;
    if (region || rowOf(event) >= 0) send(region ? { region } : { row: rowOf(event) });
  };
  root.onpointerover = root.onfocusin = (event) => point(rowOf(event));
  root.onpointerleave = () => point(-1);
};

function point(row) {
  for (const tile of document.querySelectorAll(".av-tile[data-row]")) {
    tile.classList.toggle("av-pointed", Number(tile.dataset.row) === row);
  }
  for (const map of document.querySelectorAll(".av-map")) map.markRow?.(row);
}

window.AliceViz = { live, render: (root, data, send = () => {}) => views[data.view](root, data, send) };
