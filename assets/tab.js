// Carries a tab's id over a reload, which gives the tab a new session on the server.

const KEY = "alice-viz tab";

// The id lies in the storage only while the page is away, or "Duplicate tab" would copy it into a second tab.
function remembered() {
  const tab = { id: null };
  const store = (away) => (away && tab.id ? sessionStorage.setItem(KEY, tab.id) : sessionStorage.removeItem(KEY));
  try {
    tab.id = sessionStorage.getItem(KEY);
  } catch {
    return tab; // a frame inside another site may be denied all storage
  }
  store(document.hidden);
  document.addEventListener("visibilitychange", () => store(document.hidden));
  window.addEventListener("pagehide", () => store(true));
  return tab;
}

export default function ({ data, setStateValue }) {
  const tab = (window.aliceVizTab ??= remembered());
  if (tab.id && tab.id !== data.id) setStateValue("earlier", tab.id);
  else if (data.keep) tab.id = data.id;
}
