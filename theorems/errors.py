"""The errors that users are meant to read."""


class InputError(ValueError):
    """The input cannot be used. The message names the cause in one line."""


class NotApplicable(ValueError):
    """A theorem's assumption does not hold. The message names it, with the numbers."""
