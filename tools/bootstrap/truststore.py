"""Gives Java the certificate authorities that the rest of the machine trusts."""

from __future__ import annotations

import base64
import binascii
import hashlib
import os
import re
import struct
from pathlib import Path

from bootstrap import cache
from ptmobile.errors import InputError

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.+?)-----END CERTIFICATE-----", re.DOTALL)
_FILE = "cacerts.jks"


def install() -> Path | None:
    """A Java key store of SSL_CERT_FILE or the system's bundle, or None if there is neither."""
    bundle = os.environ.get("SSL_CERT_FILE") or next(filter(os.path.isfile, _SYSTEM_BUNDLES), None)
    if not bundle:
        return None
    fix = "set SSL_CERT_FILE to a file of PEM certificates, or unset it"
    try:
        certificates = [
            base64.b64decode(x) for x in _CERTIFICATE.findall(Path(bundle).read_bytes())
        ]
    except (OSError, binascii.Error) as error:
        raise InputError(bundle, f"cannot be read: {error}", fix) from error
    if not certificates:
        raise InputError(bundle, "holds no certificate", fix)
    store = _key_store(certificates)

    def fill(folder: Path) -> None:
        (folder / _FILE).write_bytes(store)

    return cache.install_once("certificates", hashlib.sha256(store).hexdigest(), fill) / _FILE


def _key_store(certificates: list[bytes]) -> bytes:
    """The JKS format, written here because keytool starts a JVM for each certificate."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    trusted_certificate, no_date = 2, 0
    body = struct.pack(">III", 0xFEEDFEED, 2, len(certificates)) + b"".join(
        struct.pack(">I", trusted_certificate)
        + text(f"ca-{index}")
        + struct.pack(">Q", no_date)
        + text("X.509")
        + struct.pack(">I", len(der))
        + der
        for index, der in enumerate(certificates)
    )
    # The format's fixed salt, after Java's default password.
    salt = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"
    return body + hashlib.sha1(salt + body, usedforsecurity=False).digest()
