// Streamlit's entry to the one component. Plotly and the views come once, from this server.

const script = (source) =>
  new Promise((onload, onerror) => {
    document.head.append(Object.assign(document.createElement("script"), { src: source, onload, onerror }));
  });

export default function ({ data, parentElement, setTriggerValue }) {
  const loading = (window.aliceVizScripts ??= {});
  const root = parentElement.querySelector(".av-root");
  if (data.figure) root.style.minHeight = `${data.figure.layout.height}px`;
  root.latest = data;
  Promise.all(data.scripts.map((source) => (loading[source] ??= script(source)))).then(
    () => root.latest === data && window.AliceViz.render(root, data, (message) => setTriggerValue("message", message)),
    () => (root.textContent = "The chart's script could not be loaded. Check that the server is running, and reload."),
  );
}
