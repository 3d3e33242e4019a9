"""Requests to one catalog, signed in with a token that is kept alive."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote_plus

import httpx2

from freshberg._errors import AccessError, ParameterError, UnavailableError
from freshberg._replies import Reply
from freshberg._settings import Secret, Settings
from freshberg._steps import Steps

PATIENCE_SECONDS = 30.0
_EXCHANGE = "urn:ietf:params:oauth:grant-type:token-exchange"
_CATALOG_TOKEN_PREFIX = "fbt_"
_RETRY_PAUSES_SECONDS = (0.2, 0.4, 0.8)
_RENEWAL_RETRY_SECONDS = 1.0


def _read_token(secret: Secret) -> str:
    token = secret.reveal().removeprefix("Bearer ").strip()
    # The HTTP library would quote a bad header in its error.
    if not re.fullmatch("[!-~]+", token):
        raise ParameterError(f"{secret.source}: a token has only ASCII characters, and no spaces")
    return token


class Session:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._given_token = _read_token(settings.token) if settings.token else None
        self._token = self._given_token
        self._secret = ""
        self._renew_at = 0.0

    def read(
        self, path: str, query: Mapping[str, str] | None = None, method: str = "GET"
    ) -> Steps[Reply]:
        """A read changes nothing, so it is sent again after a brief outage."""
        give_up_at = time.monotonic() + PATIENCE_SECONDS
        for pause in _RETRY_PAUSES_SECONDS:
            try:
                return (yield from self.send(method, path, params=query))
            except UnavailableError:
                if time.monotonic() > give_up_at:
                    raise
            yield pause
        return (yield from self.send(method, path, params=query))

    def send(self, method: str, path: str, wait: float = 0, **content: Any) -> Steps[Reply]:
        """`wait` is for how many seconds the server may hold the request."""
        until = time.monotonic() + wait
        if self._token is None:
            yield from self._sign_in()
        token = self._token
        reply = yield from self._transmit(method, path, token, until, **content)
        # Another thread may have got a new token meanwhile.
        if reply.status == 401 and self._token == token:
            yield from self._sign_in()
        if reply.status == 401 and self._token != token:
            reply = yield from self._transmit(method, path, self._token, until, **content)
        if reply.status != 401:
            return reply
        if self._token is None:
            raise AccessError(
                f"{self.settings.url} needs you to sign in; give a credential as ID:SECRET, or a "
                "token, as in FRESHBERG_CREDENTIAL or FRESHBERG_TOKEN"
            )
        raise AccessError(f"{self.settings.url} refused the token: {reply.message}")

    def keep_token_alive(self) -> Steps[float]:
        """Exchanges a token that the catalog issued. Gives the seconds until that is due again.

        A credential needs none of this, since it can sign in again once its token is refused.
        """
        token = self._token
        if not self.settings.token or not token or not token.startswith(_CATALOG_TOKEN_PREFIX):
            return float("inf")
        if time.monotonic() >= self._renew_at:
            self._renew_at = time.monotonic() + _RENEWAL_RETRY_SECONDS
            # The request that follows meets the same failure, or the old token still works.
            with suppress(AccessError, UnavailableError):
                yield from self._request_token({"grant_type": _EXCHANGE, "subject_token": token})
        return self._renew_at - time.monotonic()

    def _sign_in(self) -> Steps[None]:
        """Gets a new token, if there is one to be had."""
        if self.settings.credential:
            name, colon, secret = self.settings.credential.reveal().partition(":")
            self._secret = secret if colon else name
            login = {"client_secret": self._secret} | ({"client_id": name} if colon else {})
            yield from self._request_token({"grant_type": "client_credentials", **login})
        elif self.settings.token:
            token = _read_token(self.settings.token)
            if token != self._given_token:
                self._token = self._given_token = token
                self._renew_at = 0.0

    def _request_token(self, form: dict[str, str]) -> Steps[None]:
        reply = yield from self._transmit("POST", "oauth/tokens", None, 0, data=form)
        token, life = reply.body.get("access_token"), reply.body.get("expires_in")
        if not reply.is_success or not isinstance(token, str):
            raise AccessError(f"could not sign in to {self.settings.url}: {reply.message}")
        self._token = token
        self._renew_at = time.monotonic() + max(life if isinstance(life, int) else 0, 1) / 4

    def _transmit(
        self, method: str, path: str, token: str | None, until: float, **content: Any
    ) -> Steps[Reply]:
        wait = max(until - time.monotonic(), 0)
        if wait > 0:
            content["params"] = {**content["params"], "wait": f"{math.ceil(wait * 1000)}ms"}
        headers = {"User-Agent": "freshberg-python"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        outcome = yield httpx2.Request(
            method,
            f"{self.settings.url}/v1/{path}",
            headers=headers,
            extensions={"timeout": httpx2.Timeout(wait + PATIENCE_SECONDS).as_dict()},
            **content,
        )
        if not isinstance(outcome, httpx2.Response):
            cause = str(outcome) or type(outcome).__name__
            raise UnavailableError(f"could not reach the catalog at {self.settings.url}: {cause}")
        body = outcome.content if outcome.is_success else self._without_secrets(outcome.content)
        reply = Reply.read(outcome.status_code, body)
        if reply.is_outage:
            raise UnavailableError(f"{self.settings.url} is not available: {reply.message}")
        return reply

    def _without_secrets(self, body: bytes) -> bytes:
        """A proxy's error may quote the request."""
        for secret in self._token, self._secret, quote_plus(self._secret):
            # A few letters would also match the answer's own words.
            if secret and len(secret) >= 16:
                body = body.replace(secret.encode(), b"***")
        return body
