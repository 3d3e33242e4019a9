"""A strict mock of Cloud Storage's JSON API, and of the services that give tokens for it.

It follows Google's pages on the Objects resource, status codes, credential access boundaries,
service accounts, workload identity federation and the metadata server.
"""

import base64
import hashlib
import json
import re
import secrets
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any
from urllib.parse import unquote, unquote_plus

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import padding, rsa

from harness.mocks import MockServer, Reply, Request

OWNER_TOKEN = "owner"
SECRET = "never-shown"  # Every secret and token starts so.
SCOPE = "https://www.googleapis.com/auth/cloud-platform"
ACCESS_TOKEN = "urn:ietf:params:oauth:token-type:access_token"
ROLES = {
    "inRole:roles/storage.objectViewer": {"get", "list"},
    "inRole:roles/storage.objectUser": {"get", "list", "create", "delete"},
}
_LITERAL = r"'((?:[^'\\]|\\x[0-9a-f]{2})*)'"
_CONDITION = re.compile(
    rf"resource\.name\.startsWith\({_LITERAL}\) \|\| api\.getAttribute"
    rf"\('storage\.googleapis\.com/objectListPrefix', ''\)\.startsWith\({_LITERAL}\)"
)


@cache
def _private_key() -> rsa.RSAPrivateKey:
    return rsa.generate_private_key(65537, 2048)


def _decode(part: str) -> bytes:
    return base64.urlsafe_b64decode(part + "==")


def _unescape(literal: str) -> str:
    return re.sub(r"\\x(..)", lambda found: chr(int(found[1], 16)), literal)


def google_error(status: int, reason: str, message: str = "scripted") -> Reply:
    return status, {"error": {"code": status, "message": message, "errors": [{"reason": reason}]}}


@dataclass
class Rule:
    bucket: str
    permissions: set[str]
    resource: str
    list_prefix: str


@dataclass
class Token:
    expires: float
    rules: list[Rule] | None = None


class Google(MockServer):
    """Its pages are short, and every second one is empty, as the documentation allows."""

    def __init__(self) -> None:
        super().__init__(self._answer)
        self.buckets: dict[str, dict[str, tuple[bytes, str]]] = {}
        self.tokens = {OWNER_TOKEN: Token(float("inf"))}
        self.token_life_s = 3600
        self.subject_token = f"{SECRET}-subject"
        self.permissions = {"get", "list", "create", "delete"}
        self.enforces_boundaries = True
        self._lock = threading.Lock()

    def service_account_key(self) -> dict[str, str]:
        pem = _private_key().private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption(),
        )
        return {
            "type": "service_account",
            "client_email": "catalog@example.iam.gserviceaccount.com",
            "private_key_id": "key-1",
            "private_key": pem.decode(),
            "token_uri": f"{self.url}/token",
        }

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            del self.requests[:-1000]
            try:
                return self._route(request)
            except (AssertionError, KeyError) as fault:
                return 400, {"error": "invalid_grant", "error_description": f"refused: {fault!r}"}

    def _route(self, request: Request) -> Reply:
        if request.path == "/token":
            return self._sign_in(request.form)
        if request.path == "/v1/token":
            return self._exchange(request.form)
        if request.path == "/computeMetadata/v1/instance/service-accounts/default/token":
            is_meant = request.headers["Metadata-Flavor"] == "Google"
            return (200, self._issue(), {"Metadata-Flavor": "Google"}) if is_meant else (403, "")
        token = self.tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if not token or token.expires < time.time():
            return google_error(401, "authError", "Invalid Credentials")
        if request.path.endswith(":generateAccessToken"):
            assert json.loads(request.body)["scope"] == [SCOPE]
            expiry = datetime.now(UTC) + timedelta(seconds=self.token_life_s)
            answer = {"accessToken": self._issue()["access_token"]}
            return 200, answer | {"expireTime": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}
        return self._store(request, token)

    def _issue(self, token: Token | None = None) -> dict[str, Any]:
        text = f"{SECRET}-{secrets.token_hex(8)}"
        self.tokens[text] = token or Token(time.time() + self.token_life_s)
        # A downscoped token's answer need not say how long it lasts.
        life = {} if token else {"expires_in": self.token_life_s}
        return {"access_token": text, "token_type": "Bearer", **life}

    def _sign_in(self, form: dict[str, str]) -> Reply:
        if form["grant_type"] == "refresh_token":
            assert (form["refresh_token"], form["client_secret"]) == (SECRET, SECRET), "the token"
            return 200, self._issue()
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer"
        header, claims, signature = form["assertion"].split(".")
        signed = f"{header}.{claims}".encode()
        public_key = _private_key().public_key()
        public_key.verify(_decode(signature), signed, padding.PKCS1v15(), hashes.SHA256())
        said = json.loads(_decode(claims))
        assert json.loads(_decode(header))["alg"] == "RS256"
        assert said["iss"] == self.service_account_key()["client_email"], "the account"
        assert (said["aud"], said["scope"]) == (f"{self.url}/token", SCOPE)
        assert abs(said["iat"] - time.time()) < 300 and 0 < said["exp"] - said["iat"] <= 3600
        return 200, self._issue()

    def _exchange(self, form: dict[str, str]) -> Reply:
        assert form["grant_type"] == "urn:ietf:params:oauth:grant-type:token-exchange"
        assert form["requested_token_type"] == ACCESS_TOKEN
        if "audience" in form:
            assert (form["subject_token"], form["scope"]) == (self.subject_token, SCOPE)
            return 200, self._issue()
        source = self.tokens.get(form["subject_token"])
        assert form["subject_token_type"] == ACCESS_TOKEN and source and source.rules is None
        # Google's own libraries encode this field twice.
        given = json.loads(unquote_plus(form["options"]))["accessBoundary"]["accessBoundaryRules"]
        assert 1 <= len(given) <= 10
        rules = []
        for rule in given:
            condition = _CONDITION.fullmatch(rule["availabilityCondition"]["expression"])
            assert condition, "the expression"
            resource, prefix = map(_unescape, condition.groups())
            start = "//storage.googleapis.com/projects/_/buckets/"
            [role] = rule["availablePermissions"]
            rules.append(
                Rule(rule["availableResource"].removeprefix(start), ROLES[role], resource, prefix)
            )
        return 200, self._issue(Token(source.expires, rules))

    def _allows(self, token: Token, permission: str, bucket: str, name: str) -> bool:
        if token is not self.tokens.get(OWNER_TOKEN) and permission not in self.permissions:
            return False
        if token.rules is None or not self.enforces_boundaries:
            return True
        resource = f"projects/_/buckets/{bucket}" + (
            "" if permission == "list" else f"/objects/{name}"
        )
        prefix = name if permission == "list" else ""
        return any(
            rule.bucket == bucket
            and permission in rule.permissions
            and (resource.startswith(rule.resource) or prefix.startswith(rule.list_prefix))
            for rule in token.rules
        )

    def _store(self, request: Request, token: Token) -> Reply:
        if (request.method, request.path) == ("POST", "/storage/v1/b"):
            self.buckets[json.loads(request.body)["name"]] = {}
            return 200, {}
        found = re.fullmatch(r"(/upload)?/storage/v1/b/([^/]+)/o(?:/([^/]+))?", request.path)
        if not found or bool(found[1]) != (request.method == "POST"):
            return 404, "Not Found"
        bucket, query = found[2], request.query
        permission = {"POST": "create", "DELETE": "delete"}.get(
            request.method, "get" if found[3] else "list"
        )
        name = unquote(found[3]) if found[3] else query.get("name", query.get("prefix", ""))

        def refusal(status: int, reason: str, message: str) -> Reply:
            is_download = query.get("alt") == "media"
            return (status, message) if is_download else google_error(status, reason, message)

        if bucket not in self.buckets:
            return refusal(404, "notFound", "The specified bucket does not exist.")
        if not self._allows(token, permission, bucket, name):
            said = f"The caller does not have storage.objects.{permission} access."
            return refusal(403, "forbidden", said)
        objects = self.buckets[bucket]
        if permission == "list":
            return 200, self._page(objects, query)
        if permission == "create":
            assert query["uploadType"] == "media" and request.headers["Content-Type"]
            if name in objects and query.get("ifGenerationMatch") == "0":
                return refusal(412, "conditionNotMet", "A precondition did not hold.")
            objects[name] = request.body, datetime.now(UTC).isoformat(timespec="milliseconds")
            md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
            return 200, {"kind": "storage#object", "name": name, "md5Hash": md5}
        if name not in objects:
            return refusal(404, "notFound", f"No such object: {bucket}/{name}")
        if permission == "delete":
            del objects[name]
            return 204, ""
        assert query["alt"] == "media"
        return 200, objects[name][0]

    def _page(self, objects: dict[str, tuple[bytes, str]], query: dict[str, str]) -> Any:
        size = min(int(query.get("maxResults", 1000)), max(3, len(objects) // 4))
        page: dict[str, Any] = {"kind": "storage#objects"}
        start = query.get("startOffset", "").encode()
        if "pageToken" in query:
            start = bytes.fromhex(query["pageToken"])
        elif start:
            return page | {"nextPageToken": start.hex()}
        keys = sorted(name.encode() for name in objects if name.startswith(query.get("prefix", "")))
        names = [key.decode() for key in keys if key >= start]
        if names:
            page["items"] = [
                {"name": name, "size": str(len(objects[name][0])), "timeCreated": objects[name][1]}
                for name in names[:size]
            ]
        return page | ({"nextPageToken": names[size].encode().hex()} if names[size:] else {})
