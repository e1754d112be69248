"""Trusts the system's certificate authorities as well as the bundle of requests, for servers with a private one."""

import ssl
from typing import Any

import requests
from requests.adapters import HTTPAdapter
from urllib3.util import create_urllib3_context

REMEDY = "If the server uses a private certificate authority, set SSL_CERT_FILE or REQUESTS_CA_BUNDLE to its PEM file."


class _Adapter(HTTPAdapter):
    def build_connection_pool_key_attributes(self, *args: Any, **kwargs: Any) -> Any:
        host, options = super().build_connection_pool_key_attributes(*args, **kwargs)
        return host, {**options, "ssl_context": _system_context()}


def _system_context() -> ssl.SSLContext:
    """OpenSSL reads SSL_CERT_FILE and SSL_CERT_DIR here."""
    context = create_urllib3_context()
    context.load_default_certs()
    return context


def session() -> requests.Session:
    made = requests.Session()
    made.mount("https://", _Adapter())
    return made
