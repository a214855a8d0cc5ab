"""What the package raises."""


class Error(Exception):
    """The base of all that this package raises."""


class FileError(Error):
    """A kernel's file cannot be read."""


class ArgumentError(Error, ValueError):
    """The arguments break a promise, and nothing was launched."""


class DriverError(Error, RuntimeError):
    """The GPU's runtime is missing, or one of its calls failed."""


class CompileError(Error):
    """A formula or a pipeline is refused, or a pass has failed."""


class CheckError(Error):
    """The emulator has found a fault in the kernel, or has refused the run."""
