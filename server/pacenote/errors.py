"""Failures that a user can act on. Each message is one line with the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager


class PacenoteError(Exception):
    """The base of them all. Any other exception is a bug."""

    def __init__(self, message: str, *, for_user: str = "") -> None:
        """Give `for_user` where the message is written for a model, to tell it what to do instead."""
        super().__init__(message)
        self.for_user = for_user or message


class SettingsError(PacenoteError):
    """A setting, or a file that holds some, is wrong or cannot be read."""


class ActionError(PacenoteError):
    """A read, an edit or a command is against a rule, or cannot be done as asked."""


class OutOfBudgetError(PacenoteError):
    pass


class ModelError(PacenoteError):
    def __init__(self, message: str, *, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelLoadingError(ModelError):
    pass


class ModelUnreachableError(ModelError):
    """There is no connection, no answer in time, or only part of one."""


class PromptTooLongError(ModelError):
    pass


class PreemptedError(ModelError):
    """The engine has dropped work in advance, for another editor or the user's own programs. It is no fault."""


class FormatChangedError(ModelError):
    """The server has no route for that kind of prompt, and the model's traits now name another format."""


class PromptForgottenError(ModelError):
    """The engine would have to read much more of a prompt than was planned."""


@contextmanager
def trying_to(deed: str, failure: type[PacenoteError] = ActionError) -> Iterator[None]:
    """Turns an OSError into a `failure` such as "Cannot write a.py: No space left on device."."""
    try:
        yield
    except OSError as error:
        raise failure(f"Cannot {deed}: {error.strerror or error}.") from None
