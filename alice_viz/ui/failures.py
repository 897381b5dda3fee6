"""What a viewer is told of an exception. The traceback of an unexpected one goes to the server's log alone."""

import streamlit as st
from streamlit.logger import get_logger

from alice_viz.exceptions import NO_MEMORY, InputError
from alice_viz.execution.memory import lack_of_memory
from alice_viz.text import markdown

UNEXPECTED = "Something went wrong in alice-viz: reload the page, and if it happens again, see the server's log."

logger = get_logger(__name__)


def in_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    return NO_MEMORY if lack_of_memory(error) else UNEXPECTED


def reported(error: Exception) -> str:
    """`in_words`, for an exception that was caught before Streamlit could log it."""
    if not isinstance(error, InputError):
        logger.error("A page failed.", exc_info=error)
    return in_words(error)


def show_uncaught(error: Exception) -> bool:
    """For fragments, dialogs and callbacks, in place of Streamlit's traceback. Streamlit has logged it."""
    st.error(markdown(in_words(error)), icon=":material/error:")
    return True
