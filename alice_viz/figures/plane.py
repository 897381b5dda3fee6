"""Coverage and risk at every pair of δ and ε. The dashboard paints the same with assets/plane.js."""

from typing import Any

import numpy as np
import pandas as pd

from alice_viz.figures.style import BLUE, ORANGE, Figure, Panels, axis, figure, numbers, texts, translucent

_MOST_TICKS = 8


def plane_figure(table: pd.DataFrame, n_epsilons: int) -> Figure:
    """``table`` is a `grid_table`. Each of the sliders' stops has the same room."""
    words, epsilons = texts(table["tolerance"][::n_epsilons]), [f"{value:g}" for value in table["epsilon"][:n_epsilons]]
    hover = np.reshape([f"{word}, ε = {epsilon}" for word in words for epsilon in epsilons], (len(words), -1)).tolist()
    grid, data = Panels(["Trusted", "Errors among them"], 2, gaps=(0.12, 0)), []
    for index, (column, colour) in enumerate((("coverage", BLUE), ("risk", ORANGE))):
        across = axis("Trust threshold (ε)", **_ticks(epsilons))
        down = axis(autorange="reversed", showticklabels=not index, **_ticks(words))
        on = grid.axes(index, across, down)
        right = grid.layout[on["xaxis"].replace("x", "xaxis")]["domain"][1]
        data.append(
            {
                "type": "heatmap",
                "z": [numbers(row) for row in table[column].to_numpy().reshape(len(words), -1)],
                "zmin": 0,
                "text": hover,
                "hovertemplate": "%{text}: %{z:.1%}<extra></extra>",
                "hoverongaps": False,
                "colorscale": [[0, translucent(colour, 0.06)], [1, colour]],
                "colorbar": {"x": right, "thickness": 10, "outlinewidth": 0, "tickformat": ".0%"},
                **on,
            }
        )
    return figure(data, 360, showlegend=False, **grid.layout)


def _ticks(names: list[str]) -> dict[str, Any]:
    step = -(-len(names) // _MOST_TICKS)
    return {"tickvals": list(range(0, len(names), step)), "ticktext": names[::step], "showgrid": False}
