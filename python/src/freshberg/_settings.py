"""Where the catalog is and how to sign in, from arguments or the command line's variables."""

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import httpx2

from freshberg._errors import ParameterError

FilePath = str | os.PathLike[str]
DEFAULT_URL = "http://127.0.0.1:8181"


class Secret:
    """A credential or a token. One in a file is read each time, since it may be rotated."""

    def __init__(self, source: str, text: str | None, file: FilePath | None) -> None:
        self.source = source
        self._text = text
        self._file = file
        self.reveal()

    def reveal(self) -> str:
        text = self._text
        if self._file is not None:
            try:
                text = Path(self._file).expanduser().read_text("utf-8-sig", "replace")
            except OSError as error:
                # The path is left out, in case it is the secret itself.
                raise ParameterError(
                    f"{self.source}: cannot read the file: {error.strerror}"
                ) from None
        if not isinstance(text, str) or not text.strip():
            raise ParameterError(f"{self.source}: it must be text that is not empty")
        return text.strip()


def _variable(variables: Mapping[str, str], name: str) -> str | None:
    """Docker's --env-file keeps the quotes that a shell would have taken off."""
    text = variables.get(name, "").strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return (text[1:-1] if is_quoted else text) or None


def _secret(name: str, text: str | None, file_name: str, file: FilePath | None) -> Secret | None:
    if text is not None and file is not None:
        raise ParameterError(f"both {name} and {file_name} are given; keep one")
    if text is None and file is None:
        return None
    return Secret(name if file is None else file_name, text, file)


def _secret_variable(variables: Mapping[str, str], name: str) -> Secret | None:
    file_name = f"{name}_FILE"
    return _secret(name, _variable(variables, name), file_name, _variable(variables, file_name))


def _read_url(text: str) -> str:
    """People paste the address without its scheme, or with the /v1 that every route starts with."""
    text = str(text).strip()
    try:
        url = httpx2.URL(text if "://" in text else f"http://{text}")
    except httpx2.InvalidURL:
        url = httpx2.URL()
    # No message quotes the URL, which may hold a password.
    if url.scheme not in ("http", "https") or not url.host or (url.port or 0) > 65535:
        raise ParameterError(f"the URL must look like {DEFAULT_URL}, with http or https")
    if "@" in text or url.query or url.fragment:
        raise ParameterError("the URL must have no query, user name or password")
    return re.sub(r"(/v1(/config)?)?/*$", "", str(url), count=1)


def _trust(ca_cert: FilePath | None) -> ssl.SSLContext:
    if ca_cert is None:
        return httpx2.create_ssl_context()
    try:
        return ssl.create_default_context(cafile=Path(ca_cert).expanduser())
    except OSError as error:
        raise ParameterError(
            f'cannot read certificates from "{ca_cert}": {error.strerror}'
        ) from None


@dataclass(frozen=True)
class Settings:
    url: str
    credential: Secret | None
    token: Secret | None
    trust: ssl.SSLContext

    @classmethod
    def read(
        cls,
        variables: Mapping[str, str],
        url: str | None = None,
        credential: str | None = None,
        credential_file: FilePath | None = None,
        token: str | None = None,
        token_file: FilePath | None = None,
        ca_cert: FilePath | None = None,
    ) -> Self:
        """An argument wins over a variable, and FRESHBERG_CREDENTIAL over FRESHBERG_TOKEN."""
        login = _secret("credential", credential, "credential_file", credential_file)
        bearer = _secret("token", token, "token_file", token_file)
        if login and bearer:
            raise ParameterError("both a token and a credential are given; keep one")
        if not login and not bearer:
            login = _secret_variable(variables, "FRESHBERG_CREDENTIAL")
            bearer = None if login else _secret_variable(variables, "FRESHBERG_TOKEN")
        if url is None:
            url = _variable(variables, "FRESHBERG_URL") or DEFAULT_URL
        if ca_cert is None:
            ca_cert = _variable(variables, "FRESHBERG_CA_CERT")
        return cls(_read_url(url), login, bearer, _trust(ca_cert))
