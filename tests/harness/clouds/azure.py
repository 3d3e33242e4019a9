"""A strict mock of Azure's Blob API, and of the services that give tokens for it.

It follows Microsoft's pages on Shared Key, List Blobs, the user delegation SAS, the Blob API under
a hierarchical namespace, the client credentials flow and managed identities.
"""

import base64
import hashlib
import hmac
import re
import secrets
import threading
import time
from collections.abc import Mapping
from datetime import datetime
from email.utils import formatdate, parsedate_to_datetime
from urllib.parse import unquote
from xml.sax.saxutils import escape

from harness.mocks import MockServer, Reply, Request

ACCOUNT = "lakestore"
ACCOUNT_KEY = base64.b64encode(b"never-shown\0" * 5 + b"1234").decode()
SECRET = "never-shown"  # Every secret and token starts so.
TENANT, CLIENT = "tenant-1", "client-1"
RESOURCE = "https://storage.azure.com/"
_STANDARD = """content-encoding content-language content-length content-md5 content-type date
    if-modified-since if-match if-none-match if-unmodified-since range"""
_KEY_FIELDS = {"skoid": "Oid", "sktid": "Tid", "skt": "Start", "ske": "Expiry"} | {
    "sks": "Service",
    "skv": "Version",
}
_SIGNED = """sp st se resource skoid sktid skt ske sks skv saoid suoid scid sip spr sv sr snapshot
    ses rscc rscd rsce rscl rsct"""


def _signature(key: str, text: str) -> str:
    return base64.b64encode(hmac.digest(base64.b64decode(key), text.encode(), "sha256")).decode()


def shared_key(method: str, path: str, query: Mapping[str, str], headers: Mapping[str, str]) -> str:
    """The header `Authorization`. `path` is as it is sent."""
    named = {name.lower(): value for name, value in headers.items()}
    if named.get("content-length") == "0":
        del named["content-length"]
    lines = [method, *(named.get(name, "") for name in _STANDARD.split())]
    lines += [f"{name}:{named[name]}" for name in sorted(named) if name.startswith("x-ms-")]
    lines += [f"/{ACCOUNT}{path}", *(f"{name}:{query[name]}" for name in sorted(query))]
    return f"SharedKey {ACCOUNT}:" + _signature(ACCOUNT_KEY, "\n".join(lines))


def sas_signature(key: str, fields: Mapping[str, str], resource: str) -> str:
    """For the versions from 2020-12-06 to 2025-05-05."""
    signed = {**fields, "resource": f"/blob/{ACCOUNT}/{resource}"}
    return _signature(key, "\n".join(signed.get(name, "") for name in _SIGNED.split()))


def azure_error(status: int, code: str) -> Reply:
    body = f"<Error><Code>{code}</Code><Message>It failed.\nRequestId:1</Message></Error>"
    return status, f'\ufeff<?xml version="1.0" encoding="utf-8"?>{body}', {"x-ms-error-code": code}


def _seconds(text: str) -> float:
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}Z", text), text
    return datetime.fromisoformat(text).timestamp()


class Azure(MockServer):
    """One account. Its pages are short. In `containers`, a directory has None for content."""

    def __init__(self, is_hierarchical: bool) -> None:
        super().__init__(self._answer)
        self.is_hierarchical = is_hierarchical
        self.containers: dict[str, dict[str, tuple[bytes | None, str]]] = {}
        self.tokens: dict[str, float] = {}
        self.token_life_s = 3600
        self.assertion = f"{SECRET}-assertion"
        self.permissions = set("rwdlk")  # Of the identity. The last is for delegation keys.
        self._keys: dict[tuple[str, ...], str] = {}
        self._lock = threading.Lock()

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            del self.requests[:-1000]
            if not request.path.startswith(f"/{ACCOUNT}/"):
                return self._sign_in(request)
            container, _, name = unquote(request.path).removeprefix(f"/{ACCOUNT}/").partition("/")
            if request.headers["x-ms-version"] < "2020-12-06":
                return azure_error(400, "InvalidHeaderValue")
            return self._refusal(request, container, name) or self._store(request, container, name)

    def _sign_in(self, request: Request) -> Reply:
        token = f"{SECRET}-{secrets.token_hex(8)}"
        expires = time.time() + self.token_life_s
        form, query, headers = request.form, request.query, request.headers
        if request.path == f"/{TENANT}/oauth2/v2.0/token":
            kind = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
            asked = {"grant_type": "client_credentials", "client_id": CLIENT}
            asked["scope"] = f"{RESOURCE}.default"
            proofs = [
                {"client_secret": SECRET},
                {"client_assertion_type": kind, "client_assertion": self.assertion},
            ]
            is_right = form in [asked | proof for proof in proofs]
            life: dict[str, object] = {"expires_in": self.token_life_s}
        else:
            way = request.path, query.get("api-version"), headers["Metadata"]
            is_right = (
                query.get("resource") == RESOURCE and query.get("client_id", CLIENT) == CLIENT
            )
            is_right &= way == ("/metadata/identity/oauth2/token", "2018-02-01", "true") or (
                way == ("/msi/token", "2019-08-01", None) and headers["X-IDENTITY-HEADER"] == SECRET
            )
            life = {"expires_in": "86400", "expires_on": str(int(expires))}
        if not is_right:
            cause = "AADSTS7000215: Invalid client secret provided.\r\nTrace ID: 1"
            return 401, {"error": "invalid_client", "error_description": cause}
        self.tokens[token] = expires
        return 200, {"access_token": token, "token_type": "Bearer", **life}

    def _refusal(self, request: Request, container: str, name: str) -> Reply:
        is_listing = request.query.get("comp") == "list"
        needed = {"PUT": "w", "DELETE": "d", "POST": "k"}.get(request.method, "rl"[is_listing])
        authorization = request.headers.get("Authorization", "")
        age = time.time() - parsedate_to_datetime(request.headers["x-ms-date"]).timestamp()
        if authorization.startswith("SharedKey"):
            right = shared_key(request.method, request.path, request.query, dict(request.headers))
            is_valid = authorization == right and abs(age) < 900 and needed != "k"
            return None if is_valid else azure_error(403, "AuthenticationFailed")
        if "sig" in request.query and not authorization:
            path = request.query.get("prefix", "").rpartition("/")[0] if is_listing else name
            if not self._is_signed(request.query, container, path):
                return azure_error(403, "AuthenticationFailed")
            permissions = self.permissions & set(request.query["sp"])
        elif self.tokens.get(authorization.removeprefix("Bearer "), 0) > time.time():
            permissions = self.permissions
        else:
            return azure_error(401, "InvalidAuthenticationInfo")
        is_allowed = needed in permissions
        return None if is_allowed else azure_error(403, "AuthorizationPermissionMismatch")

    def _is_signed(self, fields: Mapping[str, str], container: str, path: str) -> bool:
        assert fields["sr"] == "d", "a token for more than a directory"
        assert re.fullmatch("r?a?c?w?d?l?", fields["sp"]) and "http" in fields["spr"].split(",")
        key = self._keys.get(tuple(fields[name] for name in _KEY_FIELDS))
        directory = "/".join([container, *path.split("/")[: int(fields["sdd"])]])
        return (
            self.is_hierarchical
            and key is not None
            and time.time() < _seconds(fields["se"]) <= _seconds(fields["ske"])
            and fields["sig"] == sas_signature(key, fields, directory)
        )

    def _delegate(self, request: Request) -> Reply:
        assert request.query == {"restype": "service", "comp": "userdelegationkey"}
        start, expiry = re.findall(r"<(?:Start|Expiry)>(.*?)<", request.body.decode())
        assert _seconds(start) < time.time() < _seconds(expiry) < time.time() + 7 * 86400
        values = ("object-1", TENANT, start, expiry, "b", request.headers["x-ms-version"])
        key = self._keys.setdefault(values, base64.b64encode(secrets.token_bytes(32)).decode())
        named = zip(_KEY_FIELDS.values(), values, strict=True)
        fields = "".join(f"<Signed{name}>{value}</Signed{name}>" for name, value in named)
        return 200, f"<UserDelegationKey>{fields}<Value>{key}</Value></UserDelegationKey>"

    def _store(self, request: Request, container: str, name: str) -> Reply:
        if request.method == "POST":
            return self._delegate(request)
        if request.method == "PUT" and not name:
            self.containers[container] = {}
            return 201, ""
        if container not in self.containers:
            return azure_error(404, "ContainerNotFound")
        blobs = self.containers[container]
        if not name:
            return 200, self._page(blobs, request.query)
        if request.method == "PUT":
            return self._put(request, blobs, name)
        if name not in blobs:
            return azure_error(404, "BlobNotFound")
        content = blobs[name][0]
        if request.method != "DELETE":
            return (
                200,
                content or b"",
                {"x-ms-meta-hdi_isfolder": "true"} if content is None else {},
            )
        if self.is_hierarchical and any(other.startswith(f"{name}/") for other in blobs):
            return azure_error(409, "DirectoryIsNotEmpty")
        del blobs[name]
        return 202, ""

    def _put(
        self, request: Request, blobs: dict[str, tuple[bytes | None, str]], name: str
    ) -> Reply:
        md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.headers["x-ms-blob-type"] != "BlockBlob":
            return azure_error(400, "MissingRequiredHeader")
        if request.headers.get("Content-MD5", md5) != md5:
            return azure_error(400, "Md5Mismatch")
        if name in blobs and request.headers["If-None-Match"] == "*":
            return azure_error(409, "BlobAlreadyExists")
        now = formatdate(usegmt=True)
        is_directory = request.headers["x-ms-meta-hdi_isfolder"] == "true"
        blobs[name] = None if is_directory else request.body, now
        while self.is_hierarchical and (name := name.rpartition("/")[0]):
            blobs.setdefault(name, (None, now))
        return 201, ""

    def _page(self, blobs: dict[str, tuple[bytes | None, str]], query: Mapping[str, str]) -> str:
        def order(name: str) -> bytes:
            return (name.replace("/", "\0") if self.is_hierarchical else name).encode()

        start = bytes.fromhex(query.get("marker", "").removeprefix("2!"))
        names = [name for name in blobs if name.startswith(query.get("prefix", ""))]
        names = sorted((name for name in names if order(name) >= start), key=order)
        size = min(int(query.get("maxresults", 5000)), max(3, len(blobs) // 4))
        entries = ""
        for name in names[:size]:
            content, modified = blobs[name]
            marked = "<hdi_isfolder>true</hdi_isfolder>" if content is None else "<Name>x</Name>"
            metadata = marked if query.get("include") == "metadata" else ""
            entries += (
                f"<Blob><Name>{escape(name)}</Name><Properties>"
                f"<Last-Modified>{modified}</Last-Modified>"
                f"<Content-Length>{len(content or b'')}</Content-Length></Properties>"
                f"<Metadata>{metadata}</Metadata></Blob>"
            )
        marker = f"2!{order(names[size]).hex()}" if names[size:] else ""
        return (
            f"<EnumerationResults><Blobs>{entries}</Blobs>"
            f"<NextMarker>{marker}</NextMarker></EnumerationResults>"
        )
