"""What the package raises."""


class Error(Exception):
    """The base of all that this package raises."""


class FileError(Error):
    """The compiled kernel cannot be read."""


class ArgumentError(Error, ValueError):
    """The arguments break a promise, and nothing was launched."""


class DriverError(Error, RuntimeError):
    """The GPU's runtime is missing, or one of its calls failed."""
