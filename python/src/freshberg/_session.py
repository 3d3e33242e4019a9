"""Requests to one catalog, signed in with a token that is kept alive."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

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

    def send(self, method: str, path: str, held: float = 0, **content: Any) -> Steps[Reply]:
        """`held` is for how many seconds the server may hold the request."""
        if self._token is None:
            yield from self._sign_in()
        reply = yield from self._transmit(method, path, self._token, held, **content)
        if reply.status == 401 and (yield from self._sign_in()):
            reply = yield from self._transmit(method, path, self._token, held, **content)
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

    def _sign_in(self) -> Steps[bool]:
        """Whether there is a new token to try."""
        if self.settings.credential:
            name, colon, secret = self.settings.credential.reveal().partition(":")
            login = (
                {"client_id": name, "client_secret": secret} if colon else {"client_secret": name}
            )
            yield from self._request_token({"grant_type": "client_credentials", **login})
            return True
        if self.settings.token and (token := _read_token(self.settings.token)) != self._given_token:
            self._token = self._given_token = token
            self._renew_at = 0.0
            return True
        return False

    def _request_token(self, form: dict[str, str]) -> Steps[None]:
        reply = yield from self._transmit("POST", "oauth/tokens", None, 0, data=form)
        token, life = reply.body.get("access_token"), reply.body.get("expires_in")
        if not reply.is_success or not isinstance(token, str):
            raise AccessError(f"could not sign in to {self.settings.url}: {reply.message}")
        self._token = token
        self._renew_at = time.monotonic() + max(life if isinstance(life, int) else 0, 1) / 4

    def _transmit(
        self, method: str, path: str, token: str | None, held: float, **content: Any
    ) -> Steps[Reply]:
        headers = {"User-Agent": "freshberg-python"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        outcome = yield httpx2.Request(
            method,
            f"{self.settings.url}/v1/{path}",
            headers=headers,
            extensions={"timeout": httpx2.Timeout(held + PATIENCE_SECONDS).as_dict()},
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
        credential = self.settings.credential
        secrets = [self._token, credential.reveal().split(":", 1)[-1] if credential else None]
        for secret in secrets:
            # A few letters would also match the answer's own words.
            if secret and len(secret) >= 16:
                body = body.replace(secret.encode(), b"***")
        return body
