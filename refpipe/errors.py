"""The errors that refpipe raises on purpose. Each names its cause and its remedy."""


class RefpipeError(Exception):
    """A job failed for a reason that the user can act on."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause} {self.remedy}".strip()


class UsageError(RefpipeError):
    """A flag, a setting or a brief is wrong."""

    exit_status = 2


class FootageError(RefpipeError):
    """The clip cannot be read, or shows nothing to block."""


class RigError(RefpipeError):
    """The rig file cannot be keyed."""


class SetupError(RefpipeError):
    """Something that refpipe needs is missing from this machine."""
