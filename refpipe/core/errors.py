"""The errors that refpipe raises on purpose. Each names its cause and its remedy."""

import errno
import os
import sys

LONGEST_WINDOWS_PATH = 259
_CHECK_PATH = "Check the path, and that its drive is connected."
_CHECK_PERMISSIONS = "Check its permissions, and that no other program has it open."
_CHECK_DRIVE = "Check the drive and its connection, and run again."
_CLOSE_PROGRAMS = "Close other programs, or use fewer --jobs."
REMEDIES = {
    errno.ENOSPC: "Free some space, or use another drive.",
    errno.EDQUOT: "Your quota is used up: free some space, or use another drive.",
    errno.EFBIG: "The drive or a limit allows no file this large: use another drive, or a shorter clip.",
    errno.EACCES: _CHECK_PERMISSIONS,
    errno.EPERM: _CHECK_PERMISSIONS,
    errno.EBUSY: "Close the program that is using it.",
    errno.EROFS: "The drive is read-only: use another, or make it writable.",
    errno.ENOENT: _CHECK_PATH,
    errno.ENODEV: _CHECK_PATH,
    errno.ENOTDIR: "A part of that path is a file: choose another path.",
    errno.EEXIST: "Something else has that name: rename it, or choose another path.",
    errno.EISDIR: "A folder has that name: rename it, or choose another path.",
    errno.ENAMETOOLONG: "Use a shorter name or path.",
    errno.EINVAL: 'The drive may not allow that name: use one without any of \\ : * ? " < > |.',
    errno.EILSEQ: "The drive does not allow that name: use a plainer one.",
    errno.ELOOP: "A link in that path leads back to itself: mend or remove it.",
    errno.EIO: _CHECK_DRIVE,
    errno.ESTALE: _CHECK_DRIVE,
    errno.ENOTCONN: _CHECK_DRIVE,
    errno.ETIMEDOUT: _CHECK_DRIVE,
    errno.EMFILE: _CLOSE_PROGRAMS,
    errno.ENFILE: _CLOSE_PROGRAMS,
    errno.ENOMEM: _CLOSE_PROGRAMS,
    errno.EAGAIN: _CLOSE_PROGRAMS,
}
UNKNOWN_REMEDY = "Run again with --verbose to see where."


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


def explained(error: OSError, what_failed: str) -> RefpipeError:
    """Give a failure of the system the remedy that fits its number."""
    number = error.errno or 0
    is_too_long = sys.platform == "win32" and len(str(error.filename or "")) > LONGEST_WINDOWS_PATH
    if is_too_long and number in (errno.ENOENT, errno.EINVAL):  # which is all that Windows says of it
        number = errno.ENAMETOOLONG
    return RefpipeError(f"{what_failed}: {error.strerror or error}.", REMEDIES.get(number, UNKNOWN_REMEDY))


def os_error_in(text: str) -> OSError | None:
    """Return the failure of the system that a message quotes. Blender passes on only the words."""
    quoted = [number for number in REMEDIES if os.strerror(number) in text]
    # "Too many open files" is also the start of another's words.
    number = max(quoted, key=lambda number: len(os.strerror(number)), default=None)
    return None if number is None else OSError(number, os.strerror(number))
