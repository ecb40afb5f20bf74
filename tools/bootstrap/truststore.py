"""Gives Java the certificate authorities that the rest of the machine trusts."""

from __future__ import annotations

import hashlib
import os
import subprocess
from pathlib import Path

from bootstrap import cache
from ptmobile.errors import InputError

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
)
_FILE = "cacerts.jks"


def install(java: Path) -> Path | None:
    """A Java key store of SSL_CERT_FILE or the system's bundle, or None if there is neither."""
    bundle = os.environ.get("SSL_CERT_FILE") or next(filter(os.path.isfile, _SYSTEM_BUNDLES), None)
    if not bundle:
        return None
    fix = "set SSL_CERT_FILE to a file of PEM certificates, or unset it"
    try:
        digest = hashlib.sha256(Path(bundle).read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(bundle, f"cannot be read: {error.strerror}", fix) from error

    def fill(folder: Path) -> None:
        command = [java, Path(__file__).with_name("TrustStore.java"), Path(bundle), folder / _FILE]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode:
            raise InputError(bundle, f"Java refuses it: {result.stderr.strip()}", fix)

    return cache.install_once("certificates", digest, fill) / _FILE
