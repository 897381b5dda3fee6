// Streamlit's entry to the one component. Plotly and the views come once, from this server.

const script = (source) =>
  new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: source, onload, onerror }));
  });

// Streamlit drops a trigger whose rerun is interrupted, so messages are state. Each has its time as its number.
const RESENT_MS = 10000;
function withMessage(root, message) {
  const now = Math.max(performance.timeOrigin + performance.now(), (root.messages?.at(-1)[0] ?? 0) + 1);
  return (root.messages = [...(root.messages ?? []).filter(([time]) => time > now - RESENT_MS), [now, message]]);
}

// A download is made of what the page last drew. So one that is asked for during a redraw, or with the click that
// leaves a typed field, waits until the page is drawn.
const REDRAW_STARTS_MS = 1000;
function holdDownloads() {
  const isDrawing = () => !document.querySelector('[data-test-script-state="notRunning"]');
  let typedAt = -Infinity;
  document.addEventListener("change", (event) => event.target.matches("input") && (typedAt = performance.now()), true);
  const mustWait = () => isDrawing() || performance.now() - typedAt < REDRAW_STARTS_MS;
  const hold = (event) => {
    const button = event.target.closest('[data-testid="stDownloadButton"] button');
    if (!button || !event.isTrusted || !mustWait()) return;
    event.stopPropagation();
    const key = [...button.closest(".stElementContainer").classList].find((name) => name.startsWith("st-key-"));
    let quietSince = performance.now();
    const timer = setInterval(() => {
      if (mustWait()) quietSince = performance.now();
      if (performance.now() - quietSince < 100) return;
      clearInterval(timer);
      (button.isConnected ? button : document.querySelector(`.${key} button`))?.click();
    }, 50);
  };
  document.addEventListener("click", hold, true);
  return true;
}

export default function ({ data, parentElement, setStateValue }) {
  window.aliceVizHoldsDownloads ??= holdDownloads();
  const loading = (window.aliceVizScripts ??= {});
  const root = parentElement.querySelector(".av-root");
  if (data.figure) root.style.minHeight = `${data.figure.layout.height}px`;
  root.latest = data;
  Promise.all(data.scripts.map((source) => (loading[source] ??= script(source)))).then(
    () => root.latest === data && window.AliceViz.render(root, data, (message) => setStateValue("messages", withMessage(root, message))),
    () => (root.textContent = "The chart's script could not be loaded. Check that the server is running, and reload."),
  );
}
