"""Starts a store of any kind, and reaches its files behind the catalog's back."""

import json
import os
import signal
import subprocess
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import formatdate
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import requests

from harness.clients import RestClient, unique_name
from harness.clouds import azure, google
from harness.files import BUCKETS
from harness.minio import Minio
from harness.mocks import Reply, s3_error
from harness.processes import end_process, free_port, wait_until
from harness.vending import bucket_and_key

MOCKS = ["google", "azure", "azure-hierarchical"]
# Each with the variable that names its program.
EMULATORS = {"gcs-emulator": "FRESHBERG_TEST_FAKE_GCS", "azure-emulator": "FRESHBERG_TEST_AZURITE"}


class Store(ABC):
    endpoint: str
    environment: dict[str, str]  # For a server.

    @abstractmethod
    def flags(self, endpoint: str | None = None) -> list[str]:
        """For a server, which may go through a proxy."""

    @abstractmethod
    def error(self, status: int) -> Reply:
        """As this store words a 400, a 500 or a 503."""

    @abstractmethod
    def _create(self, name: str) -> str:
        """Gives the bucket's location."""

    @abstractmethod
    def put(self, location: str, content: bytes) -> None: ...

    @abstractmethod
    def get(self, location: str) -> bytes | None: ...

    @abstractmethod
    def keys(self, bucket: str, prefix: str) -> list[str]: ...

    def mark_folder(self, location: str) -> None:
        self.put(f"{location}/", b"")

    def new_bucket(self) -> str:
        location = self._create(unique_name("bucket").replace("_", "-"))
        BUCKETS[bucket_and_key(location)[0]] = lambda key, content: self.put(
            f"{location}/{key}", content
        )
        return location

    def names_in(self, folder: str) -> set[str]:
        """Of files and folders' markers alike. The folder's own has the empty name."""
        bucket, path = bucket_and_key(folder)
        keys = (key for key in self.keys(bucket, path) if f"{key}/".startswith(f"{path}/"))
        return {key[len(path) + 1 :] for key in keys}


class S3Store(Store):
    def __init__(self, minio: Minio) -> None:
        self.endpoint, self.environment = minio.endpoint, minio.server_environment
        self._region, self._client = minio.region, minio.client()

    def flags(self, endpoint: str | None = None) -> list[str]:
        return [f"--s3-endpoint={endpoint or self.endpoint}", f"--s3-region={self._region}"]

    def error(self, status: int) -> Reply:
        return s3_error(status, {400: "BadRequest", 500: "InternalError", 503: "SlowDown"}[status])

    def _create(self, name: str) -> str:
        self._client.create_bucket(Bucket=name)
        return f"s3://{name}"

    def put(self, location: str, content: bytes) -> None:
        bucket, key = bucket_and_key(location)
        self._client.put_object(Bucket=bucket, Key=key, Body=content)

    def get(self, location: str) -> bytes | None:
        bucket, key = bucket_and_key(location)
        with suppress(self._client.exceptions.NoSuchKey):
            return bytes(self._client.get_object(Bucket=bucket, Key=key)["Body"].read())
        return None

    def keys(self, bucket: str, prefix: str) -> list[str]:
        pages = self._client.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix)
        return [item["Key"] for page in pages for item in page.get("Contents", [])]


def _send(url: str, method: str, path: str, **options: Any) -> requests.Response:
    client = RestClient(url)
    with client.session:
        return client.send(method, path, **options)


class GoogleStore(Store):
    """`mock` gives the tokens, also for an emulator, which takes any."""

    def __init__(self, mock: google.Google, folder: Path, endpoint: str | None = None) -> None:
        self.mock, self.endpoint = mock, endpoint or mock.url
        key = folder / "key.json"
        key.write_text(json.dumps(mock.service_account_key()))
        self.environment = {"GOOGLE_APPLICATION_CREDENTIALS": str(key)}

    def flags(self, endpoint: str | None = None) -> list[str]:
        own = f"--gcs-endpoint={endpoint or self.endpoint}"
        return [own, f"--gcs-sts-endpoint={self.mock.url}/v1/token"]

    def error(self, status: int) -> Reply:
        return google.google_error(status, "invalid" if status == 400 else "backendError")

    def send(
        self, method: str, path: str, token: str = google.OWNER_TOKEN, **options: Any
    ) -> requests.Response:
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        return _send(self.endpoint, method, path, headers=headers, **options)

    def _create(self, name: str) -> str:
        self.send("POST", "/storage/v1/b", json={"name": name}).raise_for_status()
        return f"gs://{name}"

    def put(self, location: str, content: bytes) -> None:
        bucket, key = bucket_and_key(location)
        path, query = f"/upload/storage/v1/b/{bucket}/o", {"uploadType": "media", "name": key}
        self.send("POST", path, params=query, data=content).raise_for_status()

    def get(self, location: str) -> bytes | None:
        bucket, key = bucket_and_key(location)
        answer = self.send("GET", f"/storage/v1/b/{bucket}/o/{quote(key, safe='')}?alt=media")
        return answer.content if answer.ok else None

    def keys(self, bucket: str, prefix: str) -> list[str]:
        found: list[str] = []
        query = {"prefix": prefix}
        while True:
            page = self.send("GET", f"/storage/v1/b/{bucket}/o", params=query).json()
            found += [item["name"] for item in page.get("items", [])]
            if not page.get("nextPageToken"):
                return found
            query["pageToken"] = page["nextPageToken"]


class AzureStore(Store):
    def __init__(self, endpoint: str, mock: azure.Azure | None = None) -> None:
        self.endpoint, self.mock = endpoint, mock
        self.environment = {"FRESHBERG_AZURE_ACCOUNT_KEY": azure.ACCOUNT_KEY}
        if mock and mock.is_hierarchical:
            self.environment = self.identity(mock)

    @staticmethod
    def identity(mock: azure.Azure) -> dict[str, str]:
        names = {"AZURE_TENANT_ID": azure.TENANT, "AZURE_CLIENT_ID": azure.CLIENT}
        return names | {"AZURE_CLIENT_SECRET": azure.SECRET, "AZURE_AUTHORITY_HOST": mock.url}

    def flags(self, endpoint: str | None = None) -> list[str]:
        return [f"--azure-endpoint={endpoint or self.endpoint}/{azure.ACCOUNT}"]

    def error(self, status: int) -> Reply:
        codes = {400: "InvalidInput", 500: "OperationTimedOut", 503: "ServerBusy"}
        return azure.azure_error(status, codes[status])

    def send(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        content: bytes = b"",
        **metadata: str,
    ) -> requests.Response:
        """With the account's key, unless the query holds a SAS."""
        path, query = quote(f"/{azure.ACCOUNT}/{path}"), query or {}
        headers = {"x-ms-version": "2021-12-02", "x-ms-date": formatdate(usegmt=True)}
        headers |= {f"x-ms-meta-{name}": value for name, value in metadata.items()}
        if method == "PUT":
            headers |= {"x-ms-blob-type": "BlockBlob", "Content-Length": str(len(content))}
        if "sig" not in query:
            headers["Authorization"] = azure.shared_key(method, path, query, headers)
        return _send(self.endpoint, method, path, params=query, data=content, headers=headers)

    @staticmethod
    def path_of(location: str) -> str:
        host, key = bucket_and_key(location)
        return f"{host.partition('@')[0]}/{key}"

    def _create(self, name: str) -> str:
        self.send("PUT", name, {"restype": "container"}).raise_for_status()
        return f"abfss://{name}@{azure.ACCOUNT}.dfs.core.windows.net"

    def put(self, location: str, content: bytes) -> None:
        self.send("PUT", self.path_of(location), content=content).raise_for_status()

    def mark_folder(self, location: str) -> None:
        self.send("PUT", self.path_of(location), hdi_isfolder="true").raise_for_status()

    def get(self, location: str) -> bytes | None:
        answer = self.send("GET", self.path_of(location))
        return answer.content if answer.ok else None

    def keys(self, bucket: str, prefix: str) -> list[str]:
        found: list[str] = []
        query = {"restype": "container", "comp": "list", "prefix": prefix}
        while True:
            page = ElementTree.fromstring(self.send("GET", bucket.partition("@")[0], query).content)
            found += [name.text or "" for name in page.findall("Blobs/Blob/Name")]
            if not (marker := page.findtext("NextMarker")):
                return found
            query["marker"] = marker


@contextmanager
def _emulator(kind: str, folder: Path) -> Iterator[str]:
    program, port = os.environ[EMULATORS[kind]], free_port()
    url = f"http://127.0.0.1:{port}"
    if kind == "gcs-emulator":
        flags = f"-scheme http -host 127.0.0.1 -port {port} -backend memory -external-url {url}"
        flags += f" -public-host 127.0.0.1:{port} -log-level error"
    else:
        flags = f"--blobHost 127.0.0.1 --blobPort {port} --inMemoryPersistence --disableTelemetry"
        flags += " --skipApiVersionCheck --silent"
    environment = {
        # Azurite's Node.js is installed beside it.
        "PATH": f"{Path(program).parent}:{os.environ['PATH']}",
        "AZURITE_ACCOUNTS": f"{azure.ACCOUNT}:{azure.ACCOUNT_KEY}",
    }
    with (folder / "log").open("wb") as log:
        command = [program, *flags.split()]
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)

    def is_up() -> bool:
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(requests.ConnectionError):
            return _send(url, "GET", "/").status_code > 0
        return False

    try:
        wait_until(is_up, kind, timeout=90)
        yield url
    finally:
        end_process(process, signal.SIGKILL)


@contextmanager
def start_store(kind: str, folder: Path) -> Iterator[Store]:
    """Of MOCKS or EMULATORS, or `s3`."""
    if kind == "s3":
        with Minio(os.environ["FRESHBERG_TEST_MINIO"], folder) as minio:
            yield S3Store(minio)
    elif kind == "google":
        with google.Google() as mock:
            yield GoogleStore(mock, folder)
    elif kind == "gcs-emulator":
        with google.Google() as mock, _emulator(kind, folder) as url:
            yield GoogleStore(mock, folder, url)
    elif kind == "azure-emulator":
        with _emulator(kind, folder) as url:
            yield AzureStore(url)
    else:
        with azure.Azure(is_hierarchical=kind == "azure-hierarchical") as account:
            yield AzureStore(account.url, account)
