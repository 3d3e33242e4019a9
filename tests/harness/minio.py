"""A throwaway S3 server."""

import os
import signal
import subprocess
from pathlib import Path
from typing import Any, Self

import requests

from harness.clients import RestClient, unique_name
from harness.files import BUCKETS
from harness.processes import end_process, free_port, wait_until


class Minio:
    """MinIO on loopback. It keeps its port and its objects across `stop` and `start`."""

    access_key = "freshberg-test"
    secret_key = "freshberg-test-secret"
    region = "us-east-1"

    def __init__(self, binary: str, folder: Path, port: int | None = None) -> None:
        self._binary = binary
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None
        self._address = f"127.0.0.1:{port or free_port()}"
        self.endpoint = f"http://{self._address}"

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        assert self._process, "MinIO is not started"
        return self._process.pid

    @property
    def server_flags(self) -> list[str]:
        return ["--s3-endpoint", self.endpoint, "--s3-region", self.region]

    @property
    def server_environment(self) -> dict[str, str]:
        return {"AWS_ACCESS_KEY_ID": self.access_key, "AWS_SECRET_ACCESS_KEY": self.secret_key}

    @property
    def catalog_properties(self) -> dict[str, str]:
        """For PyIceberg, which asks AWS for a bucket's region unless it is given one."""
        return {
            "s3.endpoint": self.endpoint,
            "s3.region": self.region,
            "s3.access-key-id": self.access_key,
            "s3.secret-access-key": self.secret_key,
        }

    def start(self) -> None:
        environment = {
            "HOME": str(self._folder),
            "PATH": os.defpath,
            "MINIO_ROOT_USER": self.access_key,
            "MINIO_ROOT_PASSWORD": self.secret_key,
            "MINIO_DOMAIN": "localhost",
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
        }
        command = [self._binary, "server", "--address", self._address, str(self._folder / "data")]
        with (self._folder / "log").open("ab") as log:
            self._process = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
        wait_until(self._is_ready, "MinIO to start", timeout=60)

    def stop(self) -> None:
        if self._process:
            end_process(self._process, signal.SIGKILL)
            self._process = None

    def temporary_environment(self) -> dict[str, str]:
        """Like `server_environment`, with new keys from STS."""
        role = {"RoleArn": "arn:minio:iam:::role/any", "RoleSessionName": "test"}
        keys = self.client("sts").assume_role(**role)["Credentials"]
        return {
            "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
            "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
            "AWS_SESSION_TOKEN": keys["SessionToken"],
        }

    def client(self, service: str = "s3") -> Any:
        """One of boto3's."""
        import boto3

        return boto3.client(
            service,
            endpoint_url=self.endpoint,
            region_name=self.region,
            aws_access_key_id=self.access_key,
            aws_secret_access_key=self.secret_key,
        )

    def new_bucket(self, suffix: str = "") -> str:
        name = unique_name("bucket").replace("_", "-") + suffix
        client = self.client()
        client.create_bucket(Bucket=name)
        BUCKETS[name] = lambda key, content: client.put_object(Bucket=name, Key=key, Body=content)
        return name

    def _is_ready(self) -> bool:
        log = self._folder / "log"
        assert self._process and self._process.poll() is None, f"MinIO exited:\n{log.read_text()}"
        try:
            return RestClient(self.endpoint).send("GET", "/minio/health/cluster").ok
        except requests.ConnectionError:
            return False
