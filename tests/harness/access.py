"""Principals of a server that has authentication on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from harness.clients import RestClient, open_catalog, unique_name

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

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

    def catalog(self) -> "Catalog":
        return open_catalog(self.url, {"token": self.token})

    def new_namespace(self, *levels: str, **properties: str) -> str:
        """The last level, which without `levels` is a new name."""
        levels = levels or (unique_name("ns"),)
        self.post("/v1/namespaces", {"namespace": levels, "properties": properties})
        return levels[-1]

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
