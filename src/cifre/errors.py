"""The errors that cifre raises on purpose. Each message names the cause, for the user to read."""


class CifreError(Exception):
    """The base of all the others."""


class DataError(CifreError, ValueError):
    """Samples or labels that a network cannot use."""


class SettingError(CifreError, ValueError):
    """A recipe, layer or option that makes no sense."""


class ModelError(CifreError):
    """A model file that is missing, broken or meant for another job."""


class PictureError(CifreError):
    """A picture that is missing, broken or too large."""


class MisfitError(PictureError):
    """A page that is not the form it was to be read with, or does not show all of it."""


class DivergenceError(CifreError, ArithmeticError):
    """Training drove the weights to infinity."""


class WorkspaceError(CifreError):
    """A workspace that is missing, broken, full or made by a later release."""


class ConflictError(WorkspaceError):
    """An edit that would overwrite, or has been overtaken by, a change made elsewhere."""


class MissingError(WorkspaceError, LookupError):
    """A page, cell or edit that the workspace does not hold."""
