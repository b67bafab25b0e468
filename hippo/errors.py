"""Everything that can go wrong. Each message names the cause and the next step."""

from dataclasses import dataclass


class HippoError(Exception):
    """The operation cannot continue."""


class Invalid(HippoError):
    """A file or an argument cannot be understood."""

    def __init__(self, message: str, line: int = 1) -> None:
        super().__init__(message)
        self.line = line


class Linked(Invalid):
    """The file is a symbolic link."""

    def __init__(self) -> None:
        super().__init__("hippo does not follow links; put the file itself in the vault")


class Missing(HippoError):
    """Nothing has that name."""


class NoVault(Missing):
    """The folder or repository holds no vault."""


class Conflict(HippoError):
    """A file changed after it was read. Nothing was written."""


class Refused(HippoError):
    """The actor may not do this. Nothing was written."""


class Public(Refused):
    """The repository is one that anyone can read."""


class Unreachable(HippoError):
    """The remote did not answer. Local work can go on."""


class IndexDamaged(HippoError):
    """The index could not be read, and has been deleted. The next use makes a new one."""


class IndexDown(HippoError):
    """The shared index does not answer. This machine's own can."""


class ModelUnavailable(HippoError):
    """The model cannot be reached, so asking again now is useless."""


class BadAnswer(HippoError):
    """The model answered, but not usably. A smaller question may work."""


@dataclass(frozen=True, order=True)
class Problem:
    """Something wrong in one file, which does not stop the rest of the vault."""

    path: str
    line: int
    message: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.message}"
