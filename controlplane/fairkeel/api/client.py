"""Calls the admin API. On the standard library, so that client commands start quickly."""

import json
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any

from fairkeel.model.address import Address
from fairkeel.model.problem import shortened

TIMEOUT_S = 5.0


class AdminError(Exception):
    """The message is one line, and says what to do."""


def fetch_status(address: Address, token: str | None) -> dict[str, Any]:
    code, document = _get(address, "/v1/status", token)
    match code, document:
        case HTTPStatus.OK, {"role": _, "snapshot": _, "config": _}:
            return dict(document)
        case HTTPStatus.UNAUTHORIZED, _:
            verdict = "refused the token" if token else "needs a token"
            raise AdminError(
                f"the admin API at {address} {verdict}; name its file with --admin-token-file"
            )
        case _, {"error": str(message)}:
            raise AdminError(f"the admin API at {address} answered {code}: {shortened(message)}")
    raise AdminError(f"what answers at {address} is not Fairkeel's admin API; correct --admin")


def _get(address: Address, path: str, token: str | None) -> tuple[int, Any]:
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with closing(HTTPConnection(str(address), timeout=TIMEOUT_S)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, json.loads(response.read())
    except (HTTPException, ValueError):
        return 0, None
    except OSError as error:
        raise AdminError(
            f"nothing answers at {address} ({(error.strerror or str(error)).lower()}); "
            "start `fairkeel run` or `fairkeel control`, or correct --admin"
        ) from None
