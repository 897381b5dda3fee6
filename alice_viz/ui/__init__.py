"""The Streamlit shell, the shared controls and the chart component."""
