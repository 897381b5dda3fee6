"""The one error that users are meant to see."""


class InputError(ValueError):
    """Something given to alice-viz cannot be used. The message names the cause and the remedy."""


NO_MEMORY = "There is not enough memory for this input. Use fewer rows or fewer layers."
