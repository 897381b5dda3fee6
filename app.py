"""The Streamlit entry: `streamlit run app.py`."""

import streamlit as st

from alice_viz.ui.routes import app_options
from alice_viz.ui.shell import main

# Streamlit looks for this assignment. Without it, a deep link would run a page and skip the shell.
app = st.App(main, **app_options())
