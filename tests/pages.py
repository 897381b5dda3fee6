"""Running a page without a browser."""

import json

import pytest
from plotly.graph_objects import Figure
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import AppTest

from alice_viz.ui import components, shell
from alice_viz.ui.hosting import HOSTING

PAGE_NAMES = [name for pages in shell.SECTIONS.values() for name in pages]


def entry():
    from alice_viz.ui.shell import main

    main()


def show_page(path, page, **query):
    """Returns the page on this run, and the data of its browser views. Each figure must be valid Plotly."""
    views, app = {}, AppTest.from_function(entry, default_timeout=120)
    app.query_params.update(query)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HOSTING, "runs", [path])
        patch.setattr(components, "view", lambda kind, key, data, listener=None: views.update({key: data}))
        patch.setattr(shell, "HOME", page)
        # AppTest would search every installed package for components, which takes longer than the page.
        patch.setattr(BidiComponentManager, "discover_and_register_components", lambda *given, **options: None)
        app.run()
    assert not app.exception, app.exception[0].stack_trace
    assert not app.error, app.error[0].value
    for data in views.values():
        json.dumps(data, allow_nan=False)
        if "figure" in data:
            Figure(data["figure"])
    return app, views
