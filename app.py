"""The Streamlit entry: `streamlit run app.py`."""

import streamlit as st

from alice_viz.ui.routes import MIDDLEWARE, ROUTES
from alice_viz.ui.shell import main

# Streamlit looks for this assignment. Without it, a deep link would run a page and skip the shell.
app = st.App(main, routes=ROUTES, middleware=MIDDLEWARE)
