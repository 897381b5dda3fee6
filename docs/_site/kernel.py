"""Runs in each tutorial's kernel while the site is built. A figure leaves only its data, for charts.js to draw."""

import plotly.io
from plotly.io.base_renderers import MimetypeRenderer


class SiteRenderer(MimetypeRenderer):
    def to_mimebundle(self, figure: dict) -> dict[str, str]:
        data = plotly.io.to_json(figure, validate=False).replace("<", "\\u003c")
        return {"text/html": f'<div class="chart"><script type="application/json">{data}</script></div>'}


plotly.io.renderers["site"] = SiteRenderer()
plotly.io.renderers.default = "site"
