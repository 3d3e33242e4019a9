"""A Kubernetes control plane on loopback. It has no node, so its pods stay pending."""

import json
import os
import secrets
import signal
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import requests
import yaml

from harness import free_port, wait_until
from harness.issuer import openssl
from harness.processes import end_process

API_PATHS = {
    "CustomResourceDefinition": "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "Namespace": "/api/v1/namespaces",
    "ConfigMap": "/api/v1/namespaces/{}/configmaps",
    "Pod": "/api/v1/namespaces/{}/pods",
    "Secret": "/api/v1/namespaces/{}/secrets",
    "Service": "/api/v1/namespaces/{}/services",
    "ServiceAccount": "/api/v1/namespaces/{}/serviceaccounts",
    "Deployment": "/apis/apps/v1/namespaces/{}/deployments",
    "ReplicaSet": "/apis/apps/v1/namespaces/{}/replicasets",
    "Ingress": "/apis/networking.k8s.io/v1/namespaces/{}/ingresses",
    "PodDisruptionBudget": "/apis/policy/v1/namespaces/{}/poddisruptionbudgets",
    "PrometheusRule": "/apis/monitoring.coreos.com/v1/namespaces/{}/prometheusrules",
    "ServiceMonitor": "/apis/monitoring.coreos.com/v1/namespaces/{}/servicemonitors",
}


class Refused(Exception):
    """The API server or Helm has said no. The text is theirs."""


def make_certificate(folder: Path) -> tuple[Path, Path]:
    """A self-signed one for 127.0.0.1, and its key."""
    certificate, key = folder / "tls.crt", folder / "tls.key"
    words = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=test"
    address = "subjectAltName=IP:127.0.0.1"
    openssl(*words.split(), "-addext", address, "-out", certificate, "-keyout", key)
    return certificate, key


class Tools:
    """Runs helm, kubectl and the rest apart from the developer's own clusters and plug-ins."""

    def __init__(self, programs: Path, folder: Path) -> None:
        self.programs = programs
        self.kubeconfig = folder / "kubeconfig"
        self.environment = {
            "PATH": f"{programs}:{os.defpath}",
            "HOME": str(folder),
            "KUBECONFIG": str(self.kubeconfig),
        }

    def run(self, *command: str | Path, given: str = "", cwd: Path | None = None) -> str:
        result = subprocess.run(
            command,
            env=self.environment,
            input=given,
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=120,
        )
        # The API server's warnings come this way, such as that a template breaks Pod Security.
        if result.returncode != 0 or "warning" in result.stderr.lower():
            raise Refused(result.stdout + result.stderr)
        return result.stdout


class Cluster:
    """etcd, the API server, and the controllers that make a Deployment's pods."""

    def __init__(self, tools: Tools, folder: Path) -> None:
        self.tools = tools
        self._folder = folder
        self._port = free_port()
        self._url = f"https://127.0.0.1:{self._port}"
        self._token = secrets.token_hex(16)
        self._certificate, self._key = make_certificate(folder)
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._cleanup = ExitStack()
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.verify = str(self._certificate)
        self._session.headers["Authorization"] = f"Bearer {self._token}"

    def __enter__(self) -> Self:
        with self._cleanup:
            self._write_kubeconfig()
            self._start_api_server(self._start_etcd())
            wait_until(self._is_ready, "the API server", timeout=120)
            self._start_controllers()
            self._add_definitions()
            self._cleanup = self._cleanup.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def get(self, namespace: str, kind: str, name: str = "") -> Any:
        """One object or, without a name, the list of them all."""
        found = self._call("GET", f"{API_PATHS[kind].format(namespace)}/{name}")
        return found if name else found["items"]

    def create(self, namespace: str, body: Any, is_dry_run: bool = False) -> Any:
        """Refuses an unknown or repeated field, which the API server would otherwise drop."""
        query = {"fieldValidation": "Strict"} | ({"dryRun": "All"} if is_dry_run else {})
        return self._call(
            "POST", API_PATHS[body["kind"]].format(namespace), json=body, params=query
        )

    def patch(self, namespace: str, kind: str, name: str, changes: Any) -> None:
        path = f"{API_PATHS[kind].format(namespace)}/{name}"
        headers = {"Content-Type": "application/merge-patch+json"}
        self._call("PATCH", path, data=json.dumps(changes), headers=headers)

    def _call(self, method: str, path: str, **options: Any) -> Any:
        response = self._session.request(method, self._url + path, timeout=60, **options)
        if not response.ok:
            raise Refused(response.json()["message"])
        return response.json()

    def _write_kubeconfig(self) -> None:
        cluster = {"server": self._url, "certificate-authority": str(self._certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": self._token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.tools.kubeconfig.touch(0o600)
        self.tools.kubeconfig.write_text(json.dumps(config))

    def _start(self, program: str, flags: dict[str, object]) -> None:
        command = [str(self.tools.programs / program)]
        command += [f"--{name}={value}" for name, value in flags.items()]
        with (self._folder / f"{program}.log").open("wb") as log:
            process = subprocess.Popen(command, env=self.tools.environment, stdout=log, stderr=log)
        self._processes[program] = process
        self._cleanup.callback(end_process, process, signal.SIGKILL)

    def _start_etcd(self) -> str:
        clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        flags: dict[str, object] = {
            "data-dir": self._folder / "etcd",
            "listen-client-urls": clients,
            "advertise-client-urls": clients,
            "listen-peer-urls": peers,
            "initial-advertise-peer-urls": peers,
            "initial-cluster": f"default={peers}",
        }
        self._start("etcd", flags)
        return clients

    def _start_api_server(self, etcd_url: str) -> None:
        tokens = self._folder / "tokens.csv"
        tokens.write_text(f"{self._token},test,test,system:masters\n")
        flags: dict[str, object] = {
            "etcd-servers": etcd_url,
            "bind-address": "127.0.0.1",
            "secure-port": self._port,
            # It may advertise loopback only if it keeps no list of its own endpoints.
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "tls-cert-file": self._certificate,
            "tls-private-key-file": self._key,
            "token-auth-file": tokens,
            "anonymous-auth": "false",
            "service-account-issuer": self._url,
            "service-account-key-file": self._certificate,
            "service-account-signing-key-file": self._key,
            "service-cluster-ip-range": "10.0.0.0/24",
        }
        self._start("kube-apiserver", flags)

    def _start_controllers(self) -> None:
        flags: dict[str, object] = {
            "kubeconfig": self.tools.kubeconfig,
            "controllers": "deployment,replicaset,disruption",
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 500,
        }
        self._start("kube-controller-manager", flags)

    def _add_definitions(self) -> None:
        for definition in yaml.safe_load_all(Path(__file__).with_name("crds.yaml").read_text()):
            self.create("", definition)
        wait_until(self._has_definitions, "the custom resources")

    def _has_definitions(self) -> bool:
        paths = (API_PATHS[kind].format("default") for kind in ("PrometheusRule", "ServiceMonitor"))
        return all(self._session.get(self._url + path, timeout=60).ok for path in paths)

    def _is_ready(self) -> bool:
        for program, process in self._processes.items():
            log = self._folder / f"{program}.log"
            assert process.poll() is None, f"{program} exited:\n{log.read_text()[-4000:]}"
        try:
            return self._session.get(f"{self._url}/readyz", timeout=60).ok
        except requests.ConnectionError:
            return False
