// Draws the tutorials' figures, and again in the text's colour whenever the theme changes.
for (const box of document.querySelectorAll(".chart")) {
  const { data, layout } = JSON.parse(box.firstElementChild.textContent);
  const draw = () => {
    const { color, fontFamily } = getComputedStyle(document.body);
    const themed = { ...layout, font: { ...layout.font, color, family: fontFamily } };
    Plotly.react(box, data, themed, { responsive: true, displayModeBar: false });
  };
  draw();
  new MutationObserver(draw).observe(document.body, { attributeFilter: ["data-theme"] });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}
