"""The API server, as raw JSON. The client library gives only credentials and transport."""

import json
import re
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, NamedTuple

import aiohttp
from kubernetes_asyncio import config
from kubernetes_asyncio.client import Configuration
from kubernetes_asyncio.client.rest import RESTClientObject

from fairkeel.model.problem import printable
from fairkeel.sources.kubernetes.objects import Manifest

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
CONNECT_TIMEOUT_S = 10.0
ANSWER_TIMEOUT_S = 30.0

_DEEPEST = 100
_TOKENS = re.compile(rb'"(?:[^"\\]|\\.)*+"|[\[\]{}]|[^"\[\]{}]+')

Query = Mapping[str, object]


class _Call(NamedTuple):
    method: str
    path: str
    query: Query | None
    body: Manifest | None
    form: str
    silence_s: float


class ApiError(Exception):
    """Its message never holds an object's content, which may be a private key."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(printable(message[:500]))
        self.status = status

    @classmethod
    def of(cls, status: int, body: Manifest) -> "ApiError":
        return cls(f"{status} {body.get('message', '')}".strip(), status)


class Api:
    def __init__(self, environ: Mapping[str, str], account: Path = ACCOUNT) -> None:
        self._environ = environ
        self._account = account
        self._configuration: Any = None
        self._transport: Any = None

    async def open(self) -> None:
        self._configuration = await self._credentials()
        try:
            self._transport = RESTClientObject(self._configuration)
        except OSError as error:
            raise ApiError(f"cannot load the cluster's certificates ({_why(error)})") from None

    async def aclose(self) -> None:
        if self._transport:
            await self._transport.close()

    async def call(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        body: Manifest | None = None,
        form: str = "",
    ) -> Manifest:
        """`form` is a kind of meta.k8s.io, as which the server is to give its answer."""
        async with self._request(
            _Call(method, path, query, body, form, ANSWER_TIMEOUT_S)
        ) as response:
            return decode(await response.read())

    async def stream(
        self, path: str, query: Query, silence_s: float, form: str = ""
    ) -> AsyncGenerator[Manifest, None]:
        async with self._request(_Call("GET", path, query, None, form, silence_s)) as response:
            rest = b""
            async for chunk in response.content.iter_any():
                *lines, rest = (rest + chunk).split(b"\n")
                for line in lines:
                    yield decode(line)

    @asynccontextmanager
    async def _request(self, call: _Call) -> AsyncIterator[aiohttp.ClientResponse]:
        try:
            async with await self._send(call) as response:
                if response.status == 401:  # The token may have been replaced where it came from.
                    self._configuration = await self._credentials()
                if not response.ok:
                    is_json = response.content_type == "application/json"
                    answer = decode(await response.read()) if is_json else {}
                    raise ApiError.of(response.status, answer)
                yield response
        except (aiohttp.ClientError, OSError, config.ConfigException) as error:
            raise ApiError(f"no answer from {self._configuration.host} ({_why(error)})") from None

    async def _send(self, call: _Call) -> aiohttp.ClientResponse:
        method, path, query, body, form, silence_s = call
        kind = "merge-patch+json" if method == "PATCH" else "json"
        headers = {"Content-Type": f"application/{kind}", "User-Agent": "fairkeel"}
        if form:
            headers["Accept"] = f"application/json;as={form};g=meta.k8s.io;v=v1"
        # In a pod, this reads the token again each minute.
        if token := await self._configuration.get_api_key_with_prefix("BearerToken"):
            headers["Authorization"] = token.strip()
        response: aiohttp.ClientResponse = await self._transport.request(
            method,
            self._configuration.host + path,
            query_params=query,
            headers=headers,
            body=body,
            _preload_content=False,
            _request_timeout=(CONNECT_TIMEOUT_S, silence_s),
        )
        return response

    async def _credentials(self) -> Configuration:
        configuration, files = Configuration(), self._environ.get("KUBECONFIG")
        if not files and "KUBERNETES_SERVICE_HOST" not in self._environ:
            raise ApiError("this is not a pod, and KUBECONFIG is not set")
        try:
            if files:
                await config.load_kube_config(files, None, configuration, persist_config=False)
            else:
                config.load_incluster_config(
                    configuration,
                    token_filename=str(self._account / "token"),
                    cert_filename=str(self._account / "ca.crt"),
                    environ=self._environ,
                )
        except Exception as error:  # The library lets a malformed file raise anything.
            source = files or "the service account"
            raise ApiError(f"cannot read credentials from {source} ({_why(error)})") from None
        return configuration


def decode(text: bytes) -> Manifest:
    try:
        try:
            found = json.loads(text)
        except RecursionError:  # One custom object's nesting must not hide its whole list.
            found = json.loads(_flattened(text))
    except ValueError:
        found = None
    if not isinstance(found, dict):
        raise ApiError("the answer is not a JSON object")
    return found


def _flattened(text: bytes) -> bytes:
    kept, depth = [], 0
    for token in _TOKENS.findall(text):
        depth -= token in (b"]", b"}")
        if depth <= _DEEPEST:
            kept.append(token)
        depth += token in (b"[", b"{")
    return b"".join(kept)


def _why(error: Exception) -> str:
    """Parsers quote what they read, so only errors that are known not to are quoted."""
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, OSError | config.ConfigException):
        return str(error)
    return type(error).__name__
