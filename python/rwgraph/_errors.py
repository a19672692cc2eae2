"""An exception for each of librwc's statuses."""


class Error(Exception):
    """The base of rwgraph's exceptions."""


class InvalidError(Error, ValueError):
    """A model, a rule, an array or an argument is wrong."""


class UnsupportedError(Error, NotImplementedError):
    """A valid model needs what the executor or the target lacks."""


class SystemCallError(Error, OSError):
    """The operating system refused, as on a missing file, a full disk or a missing C compiler."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed, or would pass a limit."""


class RuleWarning(UserWarning):
    """What rwc or the C compiler says of rules that do compile."""
