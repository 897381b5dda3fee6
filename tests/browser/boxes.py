"""Faults of layout, found from the boxes of what a page shows."""

# One expression with no argument, so that any browser's driver can run it.
FAULTS = r"""() => {
  const SLACK = 1.5; // pixels, for rounding
  const CONTROLS = 'button, input, select, textarea, summary, [role="combobox"], [role="slider"], .modebar-btn';
  const main = document.querySelector(".stMain");
  main?.scrollTo(0, 0); // or a sticky bar would lie over what has scrolled under it
  scrollTo(0, 0);

  const shown = (element) => {
    while (getComputedStyle(element).display === "contents") element = element.parentElement;
    return element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  };
  const corners = ({ left, top, right, bottom }) => [[left, top], [right, top], [right, bottom], [left, bottom]];
  const bounds = (points) => {
    const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
    return { left: Math.min(...xs), top: Math.min(...ys), right: Math.max(...xs), bottom: Math.max(...ys) };
  };
  const common = (a, b) => ({
    left: Math.max(a.left, b.left), top: Math.max(a.top, b.top),
    right: Math.min(a.right, b.right), bottom: Math.min(a.bottom, b.bottom),
  });
  const solid = (box) => box.right - box.left > SLACK && box.bottom - box.top > SLACK;
  // A font's box is taller than its letters, and lines that are set close share the difference.
  const inked = ({ left, top, right, bottom }) => {
    const spare = 0.14 * (bottom - top);
    return { left, right, top: top + spare, bottom: bottom - spare };
  };

  // The part of the page in which an element's content can show. What the page itself scrolls to counts as shown.
  const windows = new Map();
  const windowOf = (element) => {
    if (element === document.body || element.contains(main)) {
      return { left: 0, top: -Infinity, right: Infinity, bottom: Infinity };
    }
    if (!windows.has(element)) {
      const style = getComputedStyle(element);
      const own = element.getBoundingClientRect();
      const holder = { absolute: element.offsetParent, fixed: document.body }[style.position] ?? element.parentElement;
      const boxed = !["inline", "contents"].includes(style.display);
      const [wide, tall] = [style.overflowX, style.overflowY].map((overflow) => boxed && overflow !== "visible");
      windows.set(element, common(windowOf(holder), {
        left: wide ? own.left : -Infinity, right: wide ? own.right : Infinity,
        top: tall ? own.top : -Infinity, bottom: tall ? own.bottom : Infinity,
      }));
    }
    return windows.get(element);
  };

  const named = (element, words) => {
    const place = element.closest('[class*="st-key-"], .av-root[id]');
    const key = place?.id || place?.className.match(/st-key-(\S+)/)[1];
    return `"${words.trim().replace(/\s+/g, " ").slice(0, 40)}"${key ? ` in ${key}` : ""}`;
  };
  const [items, faults] = [[], []];
  const add = (element, words, box, node = element) => {
    const seen = common(box, windowOf(element));
    if (solid(seen)) items.push({ node, element, name: named(element, words), box: seen, points: corners(seen) });
  };

  for (const control of document.querySelectorAll(CONTROLS)) {
    const words = control.ariaLabel || control.textContent || control.localName;
    if (shown(control)) add(control, words, control.getBoundingClientRect());
  }

  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const [node, element] = [walker.currentNode, walker.currentNode.parentElement];
    if (!node.data.trim() || element.closest("svg, canvas") || !shown(element)) continue;
    if (element.matches("details:not([open])")) continue;
    const range = document.createRange();
    range.selectNodeContents(node);
    for (const line of range.getClientRects()) add(element, node.data, inked(line), node);
  }

  // Text in a drawing may be turned, so its corners are kept.
  for (const text of document.querySelectorAll("svg text")) {
    if (!text.textContent.trim() || text.closest(".hoverlayer, #js-plotly-tester") || !shown(text)) continue;
    const frame = text.ownerSVGElement.getBoundingClientRect();
    const lines = text.querySelectorAll("tspan.line");
    for (const line of lines.length ? lines : [text]) {
      const { x, y, width, height } = line.getBBox();
      const { a, b, c, d, e, f } = text.getScreenCTM();
      const upright = inked({ left: x, top: y, right: x + width, bottom: y + height });
      const points = corners(upright).map(([x, y]) => [a * x + c * y + e, b * x + d * y + f]);
      const [box, name] = [bounds(points), named(text, line.textContent)];
      if (!solid(box)) continue;
      // A legend that is too long scrolls inside its own background.
      const edge = common(frame, text.closest(".legend")?.querySelector(".bg").getBoundingClientRect() ?? frame);
      const beyond = [edge.left - box.left, edge.top - box.top, box.right - edge.right, box.bottom - edge.bottom];
      if (Math.max(...beyond) > SLACK) faults.push(`${name} is cut off`);
      if (solid(common(box, edge))) items.push({ node: text, element: text, name, box, points });
    }
  }

  // Two convex shapes are apart if their shadows are, along one of their sides.
  const apart = (one, other) =>
    [one, other].some((shape) => [0, 1].some((side) => {
      const [dx, dy] = [0, 1].map((axis) => shape[side + 1][axis] - shape[side][axis]);
      const [p, q] = [one, other].map((points) => points.map(([x, y]) => (x * dx + y * dy) / Math.hypot(dx, dy)));
      return Math.min(Math.max(...p), Math.max(...q)) - Math.max(Math.min(...p), Math.min(...q)) <= SLACK;
    }));
  const holds = (one, other) => one.node.nodeType === Node.ELEMENT_NODE && one.node.contains(other.node);
  items.sort((one, other) => one.box.top - other.box.top);
  items.forEach((one, index) => {
    for (const other of items.slice(index + 1)) {
      if (other.box.top >= one.box.bottom) break;
      if (one.node === other.node || holds(one, other) || holds(other, one)) continue;
      if (!apart(one.points, other.points)) faults.push(`${one.name} overlaps ${other.name}`);
    }
  });

  for (const [name, area] of [["The page", document.documentElement], ["The main area", main]]) {
    const excess = area ? area.scrollWidth - area.clientWidth : 0;
    if (excess > 1) faults.push(`${name} scrolls sideways by ${excess} pixels`);
  }
  return [...new Set(faults)];
}"""

# Charts are drawn again some time after their box has changed.
AT_REST = r"""async () => {
  const state = () => [...document.querySelectorAll(".stMain, .js-plotly-plot, .main-svg")]
    .map((element) => JSON.stringify(element.getBoundingClientRect())).join();
  const fitted = (plot) => !plot.clientWidth || Math.abs(plot._fullLayout.width - plot.clientWidth) <= 1;
  await document.fonts.ready;
  for (let [tries, same, before] = [0, 0, null]; same < 3 && tries < 400; tries++) {
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, 30)));
    const now = state();
    same = now === before && [...document.querySelectorAll(".js-plotly-plot")].every(fitted) ? same + 1 : 0;
    before = now;
  }
}"""

WIDTHS = (1920, 1100, 768, 390)


def faults(page):
    """A sentence for each overlap of controls or text, each text that its chart cuts off, and each sideways scroll."""
    page.evaluate(AT_REST)
    return page.evaluate(FAULTS)


def faults_by_width(page, widths=WIDTHS):
    """`faults` at each width of the window, leaving out the widths with none."""
    found = {}
    for width in widths:
        page.set_viewport_size({"width": width, "height": 900})
        found[width] = faults(page)
    return {width: sentences for width, sentences in found.items() if sentences}
