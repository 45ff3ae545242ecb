"""The errors that users are meant to read. Each message is one line that names the cause."""


class AgaError(Exception):
    """The base of every expected failure. Its text is the cause, and then the fix."""

    def __init__(self, cause: str = "", fix: str = "") -> None:
        super().__init__(f"{cause}; {fix}" if fix else cause)
        self.cause, self.fix = cause, fix


class InputError(AgaError, ValueError):
    """An image, prompt, calibration, bag or setting cannot be used."""


class GalleryError(AgaError):
    """The gallery cannot be read or changed as asked."""


class ModelError(AgaError):
    """A model file or a runtime is missing or unusable."""


class BackendError(ModelError):
    """The runtime that was asked for cannot start."""


class FatalError(AgaError):
    """The GPU failed, and only a new process can use it again."""
