"""Calls the admin API. On the standard library, so that client commands start quickly."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any

from fairkeel.model.address import Address
from fairkeel.model.problem import printable

TIMEOUT_S = 5.0
DEFAULT_WAIT = "30s"
_LONGEST_MESSAGE = 1000
_CONSUMERS = "/v1/consumers"
_EXPLAIN = "/v1/explain"  # a POST that changes nothing


class AdminError(Exception):
    """The message is one line, and says what to do. `answer` is the API's own, if it gave one."""

    def __init__(self, message: str, answer: Mapping[str, Any] | None = None) -> None:
        super().__init__(message)
        self.answer = answer


@dataclass(frozen=True)
class AdminClient:
    address: Address
    token: str | None
    timeout_s: float = TIMEOUT_S

    def status(self) -> dict[str, Any]:
        return self._call("/v1/status", {"role", "snapshot", "config"})

    def explain(self, body: object) -> dict[str, Any]:
        return self._call(_EXPLAIN, {"proxy", "route", "admission"}, body, TIMEOUT_S)

    def weights(self) -> dict[str, Any]:
        return self._call("/v1/weights", {"weights", "damaged"})

    def set_weights(self, body: object, wait_s: float) -> dict[str, Any]:
        return self._call("/v1/weights", {"weights", "state"}, body, wait_s)

    def clear_weights(self, body: object, wait_s: float) -> dict[str, Any]:
        return self._call("/v1/weights/clear", {"weights", "state"}, body, wait_s)

    def budgets(self) -> dict[str, Any]:
        return self._call("/v1/budgets", {"budgets", "settings"})

    def set_budgets(self, body: object) -> dict[str, Any]:
        return self._call("/v1/budgets", {"settings", "state"}, body)

    def clear_budgets(self, body: object) -> dict[str, Any]:
        return self._call("/v1/budgets/clear", {"settings", "state"}, body)

    def renew_consumer(self, body: object) -> dict[str, Any]:
        return self._call(_CONSUMERS, {"id", "grant", "warnings"}, body)

    def release_consumer(self, id: str) -> None:
        self._call(f"{_CONSUMERS}/release", {"id"}, {"id": id})

    def _call(
        self, path: str, fields: set[str], body: object = None, wait_s: float = 0
    ) -> dict[str, Any]:
        where = f"the admin API at {self.address}"
        code, answer = self._exchange(path, body, self.timeout_s + wait_s)
        match code, answer:
            case HTTPStatus.OK, dict() if fields <= answer.keys():
                return answer
            case HTTPStatus.UNAUTHORIZED, _:
                verdict = "refused the token" if self.token else "needs a token"
                raise AdminError(f"{where} {verdict}; name its file with --admin-token-file")
            case _, {"error": str(message)}:
                message = printable(message[:_LONGEST_MESSAGE])
                is_about_the_change = "field" in answer or "state" in answer
                prefix = "" if is_about_the_change else f"{where} answered {code}: "
                raise AdminError(prefix + message, answer)
        raise AdminError(
            f"what answers at {self.address} is not Fairkeel's admin API; correct --admin"
        )

    def _exchange(self, path: str, body: object, timeout_s: float) -> tuple[int, Any]:
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        is_sent = False
        try:
            with closing(HTTPConnection(str(self.address), timeout=self.timeout_s)) as connection:
                if body is None:
                    connection.request("GET", path, headers=headers)
                else:
                    headers["Content-Type"] = "application/json"
                    connection.request("POST", path, json.dumps(body).encode(), headers)
                    is_sent = path not in (_EXPLAIN, _CONSUMERS)
                connection.sock.settimeout(timeout_s)
                response = connection.getresponse()
                return response.status, json.loads(response.read())
        except OSError as error:
            reason = (error.strerror or str(error)).lower()
            if is_sent:
                raise AdminError(
                    f"no answer from {self.address} ({reason}); the change may be stored, "
                    "and it is safe to send it again"
                ) from None
            raise AdminError(
                f"nothing answers at {self.address} ({reason}); "
                "start `fairkeel run` or `fairkeel control`, or correct --admin"
            ) from None
        except (HTTPException, ValueError):
            return 0, None
