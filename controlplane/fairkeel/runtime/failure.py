"""The one way in which a command gives up."""


class Failure(Exception):
    """Something that the operator can put right. The message is one line, and says how."""
