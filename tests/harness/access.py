"""Principals of a server that has authentication on."""

from collections.abc import Sequence
from typing import Any

from harness.clients import RestClient, unique_name

ADMIN_SECRET = "an admin secret+with:odd%20characters"


def request_token(rest: RestClient, name: str, secret: str) -> str:
    form = {"grant_type": "client_credentials", "client_id": name, "client_secret": secret}
    token: str = rest.call("POST", "/v1/oauth/tokens", data=form)["access_token"]
    return token


class SignedIn(RestClient):
    def __init__(self, url: str, name: str = "admin", secret: str = ADMIN_SECRET) -> None:
        super().__init__(url)
        self.name = name
        self.secret = secret
        self.token = request_token(self, name, secret)
        self.session.headers["Authorization"] = f"Bearer {self.token}"

    @property
    def credential(self) -> str:
        return f"{self.name}:{self.secret}"

    def grant(
        self,
        principal: str,
        privilege: str,
        namespace: str | Sequence[str] | None = None,
        table: str | None = None,
    ) -> Any:
        levels = [namespace] if isinstance(namespace, str) else namespace
        body = {"principal": principal, "privilege": privilege, "namespace": levels, "table": table}
        return self.post("/v1/access/grants", body)

    def new_client(
        self,
        privilege: str | None = None,
        namespace: str | Sequence[str] | None = None,
        table: str | None = None,
    ) -> "SignedIn":
        """A new client, signed in, with one grant or none."""
        client = self.post("/v1/access/clients", {"name": unique_name(privilege or "nobody")})
        if privilege:
            self.grant(client["name"], privilege, namespace, table)
        return SignedIn(self.url, client["name"], client["secret"])
