"""An OpenID Connect issuer on loopback. The `openssl` program makes its keys and signatures."""

import base64
import hashlib
import json
import subprocess
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from harness.clients import RestClient, unique_name
from harness.mocks import MockServer, Reply, Request

AUDIENCE = "the-catalog"
CURVE_BYTES = {"P-256": 32, "P-384": 48, "P-521": 66}


def openssl(*arguments: str | Path, given: bytes = b"") -> bytes:
    command = ["openssl", *map(str, arguments)]
    return subprocess.run(command, input=given, capture_output=True, check=True).stdout


def encode(content: Any) -> str:
    """One part of a token. Anything but bytes goes in as JSON."""
    data = content if isinstance(content, bytes) else json.dumps(content).encode()
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def _side_by_side(der: bytes, size: int) -> bytes:
    """The two integers of an ECDSA signature, as JWS wants them."""
    rest = der[3:] if der[1] & 0x80 else der[2:]
    first, second = rest[2 : 2 + rest[1]], rest[4 + rest[1] :]
    return b"".join(int.from_bytes(number).to_bytes(size) for number in (first, second))


class Key:
    """`kind` is the name of a curve, or the bits of an RSA key."""

    def __init__(self, folder: Path, kind: str | int = "P-256") -> None:
        self.id = unique_name("key")
        self._file = folder / f"{self.id}.pem"
        self._size = CURVE_BYTES.get(str(kind), 0)
        self.algorithm = f"ES{min(self._size * 8, 512)}" if self._size else "RS256"
        family = "EC" if self._size else "RSA"
        option = f"ec_paramgen_curve:{kind}" if self._size else f"rsa_keygen_bits:{kind}"
        openssl("genpkey", "-algorithm", family, "-pkeyopt", option, "-out", self._file)
        self.public: dict[str, Any] = {"kty": family, "kid": self.id, "use": "sig"}
        if self._size:
            der = openssl("pkey", "-in", self._file, "-pubout", "-outform", "DER")
            x, y = der[-2 * self._size : -self._size], der[-self._size :]
            self.public |= {"crv": kind, "x": encode(x), "y": encode(y)}
        else:
            line = openssl("rsa", "-in", self._file, "-noout", "-modulus").decode()
            self.public |= {"n": encode(bytes.fromhex(line.split("=")[1])), "e": "AQAB"}

    def sign(self, text: str, algorithm: str) -> str:
        options = [f"-sha{algorithm[2:]}", "-sign", str(self._file)]
        if algorithm.startswith("PS"):
            options += ["-sigopt", "rsa_padding_mode:pss", "-sigopt", "rsa_pss_saltlen:digest"]
        signature = openssl("dgst", *options, given=text.encode())
        return encode(_side_by_side(signature, self._size) if self._size else signature)


class Issuer(MockServer):
    """Publishes `keys`, which start as that of `key`. While `fault` is set, that is its answer."""

    def __init__(self, folder: Path) -> None:
        super().__init__(self._answer)
        self.key = Key(folder)
        self.keys = [self.key.public]
        self.discovery: dict[str, str] = {}
        self.fault: Reply = None
        self.lifetime_seconds = 3600

    @property
    def server_flags(self) -> list[str]:
        return ["--oidc-issuer", self.url, "--oidc-audience", AUDIENCE]

    @property
    def key_readings(self) -> int:
        return sum(request.path == "/keys" for request in self.requests)

    def token(
        self, key: Key | None = None, header: dict[str, Any] | None = None, **claims: Any
    ) -> str:
        """A good token but for what is given. A claim or a field given as None is left out."""
        key = key or self.key
        header = {"alg": key.algorithm, "kid": key.id, "typ": "JWT"} | (header or {})
        expiry = int(time.time()) + self.lifetime_seconds
        usual = {"iss": self.url, "aud": AUDIENCE, "sub": "analyst", "exp": expiry}
        text = ".".join(
            encode({name: value for name, value in part.items() if value is not None})
            for part in (header, usual | {"jti": unique_name("token")} | claims)
        )
        return f"{text}.{key.sign(text, header['alg'])}"

    def _answer(self, request: Request) -> Reply:
        if self.fault:
            return self.fault
        if request.path == "/.well-known/openid-configuration":
            return 200, {"issuer": self.url, "jwks_uri": f"{self.url}/keys"} | self.discovery
        if request.path == "/token":
            issued = {"token_type": "bearer", "expires_in": self.lifetime_seconds}
            return 200, {"access_token": self.token(sub=request.form["client_id"]), **issued}
        return (200, {"keys": self.keys}) if request.path == "/keys" else (404, "")


def bearing(url: str, token: str) -> RestClient:
    client = RestClient(url)
    client.session.headers["Authorization"] = f"Bearer {token}"
    return client


class SignInIssuer(Issuer):
    """Signs `person` in at once, for a public client. It demands PKCE, and takes each code and each
    refresh token only once."""

    CLIENT = "people"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.person: dict[str, Any] | None = {"sub": "ana", "groups": ["/data/checkout"]}
        self.refresh_tokens: set[str] = set()
        self._codes: dict[str, dict[str, str]] = {}
        names = ["authorization", "token", "device_authorization", "revocation"]
        self.discovery = {f"{name}_endpoint": f"{self.url}/{name}" for name in names}

    @property
    def server_flags(self) -> list[str]:
        return [*super().server_flags, "--oidc-client-id", self.CLIENT]

    def _begin(self, request: dict[str, str]) -> str:
        assert (request["client_id"], request["code_challenge_method"]) == (self.CLIENT, "S256")
        self._codes[code := unique_name("code")] = request
        return code

    def _is_good(self, form: dict[str, str]) -> bool:
        if form["grant_type"] == "refresh_token":
            is_known = form["refresh_token"] in self.refresh_tokens
            self.refresh_tokens.discard(form["refresh_token"])
            return is_known
        begun = self._codes.pop(form.get("code") or form["device_code"], {})
        challenge = encode(hashlib.sha256(form["code_verifier"].encode()).digest())
        wanted = begun.get("code_challenge"), begun.get("redirect_uri")
        return wanted == (challenge, form.get("redirect_uri"))

    def _issue(self, form: dict[str, str]) -> tuple[int, Any]:
        if form["client_id"] != self.CLIENT or not self._is_good(form):
            return 400, {"error": "invalid_grant"}
        self.refresh_tokens.add(refresh_token := unique_name("refresh"))
        token = self.token(**(self.person or {}))
        life = self.lifetime_seconds
        return 200, {"access_token": token, "refresh_token": refresh_token, "expires_in": life}

    def _answer(self, request: Request) -> Reply:
        any_page = {"Access-Control-Allow-Origin": "*"}
        if request.path == "/authorization":
            query = request.query
            outcome = {"code": self._begin(query)} if self.person else {"error": "access_denied"}
            back = f"{query['redirect_uri']}?{urlencode(outcome | {'state': query['state']})}"
            return 302, "", {"Location": back}
        if request.path == "/device_authorization":
            place = {"verification_uri": f"{self.url}/device", "user_code": "ABCD", "interval": 1}
            return 200, {"device_code": self._begin(request.form), **place}
        if request.path == "/revocation":
            self.refresh_tokens.discard(request.form["token"])
            return 200, "", any_page
        if request.path == "/token" and "device_code" in request.form and not self.person:
            return 400, {"error": "authorization_pending"}
        if request.path == "/token":
            return *self._issue(request.form), any_page
        return super()._answer(request)
