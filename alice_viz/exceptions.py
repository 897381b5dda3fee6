"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to alice-viz cannot be used. The message names the cause and the remedy."""


NO_MEMORY = "There is not enough memory for this input. Use fewer rows or fewer layers."


def how_to_install(extra: str) -> str:
    """pip adds the extra to the alice-viz that is there, whether that came from a wheel or a clone."""
    return f'Install the extra: pip install "alice-viz[{extra}]"'
