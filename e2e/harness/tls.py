"""Certificates on disk, a proxy that serves them, and a backend that speaks HTTPS."""

import asyncio
import itertools
import ssl

import trustme
from aiohttp import web
from cryptography import x509

from e2e.harness.ports import free_address, free_port
from fairkeel.demo.listener import Listener

AUTHORITY = trustme.CA()
# So that only a whole chain is trusted.
_ISSUER = AUTHORITY.create_child_ca()
PLACEHOLDER = "Fairkeel has no certificate for this host"


def issue(folder, label, *names, **options):
    """Writes a certificate that `presented` calls `label`; returns its entry for the file."""
    leaf = _ISSUER.issue_cert(*names, common_name=label, **options)
    cert, key = folder / f"{label}.crt", folder / f"{label}.key"
    cert.write_bytes(b"".join(pem.bytes() for pem in leaf.cert_chain_pems))
    key.write_bytes(leaf.private_key_pem.bytes())
    return {"cert": str(cert), "key": str(key)}


def client_context(*, verify=True, protocols=("http/1.1",)):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    AUTHORITY.configure_trust(context)
    context.set_alpn_protocols(protocols)
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


_TRUSTING = client_context(verify=False)


async def run_tls(lab, config, *flags, certificates=None, workers=2):
    """`fairkeel run` with a `tls_address`; by default with a certificate for shop.test."""
    if certificates is None:
        certificates = [issue(lab.subfolder("certificates"), "shop", "shop.test")]
    address = free_address()
    config = config | {"certificates": certificates}
    proxy = await lab.run(config, "--listen-tls", address, *flags, workers=workers)
    proxy.tls_address = address
    return proxy


async def connect(proxy, name="shop.test", context=None):
    host, port = proxy.tls_address.split(":")
    context = context or client_context()
    return await asyncio.open_connection(host, port, ssl=context, server_hostname=name)


async def presented(proxy, name, context=_TRUSTING):
    """The label of the certificate that a new connection gets. An empty name sends no SNI."""
    _, writer = await connect(proxy, name, context)
    der = writer.get_extra_info("ssl_object").getpeercert(binary_form=True)
    writer.transport.abort()
    subject = x509.load_der_x509_certificate(der).subject
    return subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)[0].value


class SecureBackend:
    """Answers with the server name that its connection was opened for, and that one's number."""

    def __init__(self):
        self.healthy = True
        self.probed_as = set()
        self._numbers = itertools.count(1)

    async def start(self, version=ssl.TLSVersion.TLSv1_3, issuer=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        (issuer or trustme.CA()).issue_cert("stranger.test").configure_cert(context)
        context.minimum_version = context.maximum_version = version
        context.sni_callback = self._greet
        self._listener = Listener(self._handle)
        self.port = await self._listener.listen("127.0.0.1", free_port(), context)
        self.address = f"127.0.0.1:{self.port}"
        return self

    def _greet(self, connection, name, _):
        connection.facts = {"sni": name, "connection": next(self._numbers)}

    async def _handle(self, request):
        facts = request.get_extra_info("ssl_object").facts
        if request.path == "/healthz":
            self.probed_as.add(facts["sni"])
            return web.Response(status=200 if self.healthy else 503)
        seen = {"target": request.raw_path, "host": request.host, "body": await request.text()}
        return web.json_response(facts | seen, status=int(request.query.get("status", 200)))

    async def close(self):
        await self._listener.abort()
