"""Words for a fault, which is most often in the user's own code, and must not take the page down."""

import logging

from markupsafe import Markup

from abm.errors import InputError
from abm.visualizations.dashboard.markup import tag


def reported(error: BaseException) -> str:
    """The cause, for the page. Unless it is a refusal, its traceback goes to the terminal."""
    if isinstance(error, InputError):
        return str(error)
    logging.getLogger(__name__).error("The dashboard met an error.", exc_info=error)
    return f"{type(error).__name__}: {error}"


def refusal(words: str) -> Markup:
    return tag("div", words, class_="notice answer refusal", role="alert")
