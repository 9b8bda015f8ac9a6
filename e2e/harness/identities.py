"""Clients that have certificates. They block, since asyncio cannot resume a TLS session."""

import asyncio
import http.client
import socket
import ssl
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from h2 import events
from h2.config import H2Configuration
from h2.connection import H2Connection

from e2e.harness.client import Reply
from e2e.harness.tls import client_context


def pem_of(authority):
    return authority.cert_pem.bytes().decode()


def crl_of(authority, *revoked, days_left=1):
    now = datetime.now(UTC)
    builder = x509.CertificateRevocationListBuilder(
        issuer_name=x509.load_pem_x509_certificate(authority.cert_pem.bytes()).subject,
        last_update=now - timedelta(days=2),
        next_update=now + timedelta(days=days_left),
    )
    for leaf in revoked:
        serial = x509.load_pem_x509_certificate(leaf.cert_chain_pems[0].bytes()).serial_number
        builder = builder.add_revoked_certificate(
            x509.RevokedCertificateBuilder(serial, now - timedelta(days=2)).build()
        )
    key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM).decode()


def holder_of(leaf, *, protocol="http/1.1", version=ssl.TLSVersion.TLSv1_3):
    context = client_context(verify=False, protocols=(protocol,))
    context.maximum_version = version
    if leaf:
        leaf.configure_cert(context)
    return context


class Line:
    """One connection, in HTTP/1.1 or HTTP/2. A name of None sends no SNI."""

    def __init__(self, proxy, name, context, session=None):
        host, port = proxy.tls_address.split(":")
        plain = socket.create_connection((host, port), timeout=30)
        self.socket = context.wrap_socket(plain, server_hostname=name, session=session)
        self._name, self._h2 = name, None
        if self.socket.selected_alpn_protocol() == "h2":
            self._h2 = H2Connection(H2Configuration(header_encoding="utf-8"))
            self._h2.initiate_connection()

    async def get(self, path="/", host=None, headers=None):
        send = self._get_in_http2 if self._h2 else self._get_in_http1
        return await asyncio.to_thread(send, path, host or self._name, headers or {})

    def _get_in_http1(self, path, host, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        self.socket.sendall(f"GET {path} HTTP/1.1\r\nHost: {host}\r\n{lines}\r\n".encode())
        with http.client.HTTPResponse(self.socket) as response:
            response.begin()
            return Reply(response.status, response.headers, response.read())

    def _get_in_http2(self, path, host, headers):
        head = {":method": "GET", ":scheme": "https", ":authority": host, ":path": path} | headers
        stream = self._h2.get_next_available_stream_id()
        self._h2.send_headers(stream, list(head.items()), end_stream=True)
        answer, body = {}, b""
        while True:
            self.socket.sendall(self._h2.data_to_send())
            data = self.socket.recv(65536)
            assert data, "the proxy hung up"
            for event in self._h2.receive_data(data):
                answer.update(getattr(event, "headers", ()))
                if isinstance(event, events.DataReceived):
                    body += event.data
                    self._h2.acknowledge_received_data(event.flow_controlled_length, stream)
                if isinstance(event, events.StreamEnded):
                    return Reply(int(answer[":status"]), answer, body)

    async def close(self):
        self.socket.close()
