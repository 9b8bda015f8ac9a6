"""The ways in which Redis fails us, in words that hold no password."""

import os
import re
import ssl

from redis import exceptions

# A command that is refused inside a script comes back as a plain error.
_REFUSED_IN_SCRIPT = re.compile(r"The user executing the script|ACL failure in script")
# Known by its text, since the client loses the cause when it connects again within a call.
_NOT_CONNECTED = re.compile(r"(?:Error|Errno) ([0-9]+)\b.*Connect call failed")


class StoreError(Exception):
    """Redis did not answer, or refused a command."""


class AccessDenied(StoreError):
    """Redis wants other credentials, so trying again will not help."""


class Untrusted(StoreError):
    """The server's certificate is not one that we accept."""


class NewerFormat(Exception):
    """Redis holds data that only a later release may replace."""

    def __init__(self, what: str, found: int, ours: int) -> None:
        super().__init__(
            f"Redis holds {what} of format {found}, and this release writes format {ours}; "
            "upgrade Fairkeel, or give it another Redis database"
        )


def store_error(error: Exception) -> StoreError:
    # Of a command that it does not know, Redis repeats the arguments: AUTH's too.
    text = " ".join(str(error).partition(", with args beginning")[0].split()).rstrip(".")
    if isinstance(error, exceptions.NoPermissionError) or _REFUSED_IN_SCRIPT.search(text):
        return AccessDenied(f"its ACL forbids a command: {text.partition(' script: ')[0]}")
    if isinstance(error, exceptions.AuthenticationError):
        return AccessDenied(text)
    # The client wraps a socket's error in a sentence that repeats the address twice.
    cause = error.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return Untrusted(f"its certificate is not trusted: {cause.verify_message.rstrip('.')}")
    if isinstance(cause, ssl.SSLError):
        return StoreError(f"TLS failed: {(cause.reason or 'closed').lower().replace('_', ' ')}")
    if number := _NOT_CONNECTED.search(text):
        return StoreError(os.strerror(int(number[1])).lower())
    if isinstance(cause, OSError) and cause.strerror:
        return StoreError(cause.strerror.lower())
    return StoreError(text)
