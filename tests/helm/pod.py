"""Stands in for the kubelet: runs an installed Deployment's container as a plain process."""

import os
import re
import subprocess
from pathlib import Path
from typing import Any

import requests

from harness import Server
from harness.openapi import PROJECT
from harness.server import freshberg_binary
from helm.chart import Release, container_of

NO_METADATA_SERVICES = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "NO_GCE_CHECK": "true",
    "FRESHBERG_NO_MANAGED_IDENTITY": "true",
}


def expand(text: str, variables: dict[str, str]) -> str:
    """As Kubernetes does: `$(NAME)` is an earlier variable if there is one, and `$$` is `$`."""
    return re.sub(
        r"\$\$|\$\(([^)]*)\)",
        lambda found: "$" if found[0] == "$$" else variables.get(found[1], found[0]),
        text,
    )


def image_variables() -> dict[str, str]:
    [line] = re.findall(r"^ENV (.*)", (PROJECT / "deploy/Dockerfile").read_text(), re.MULTILINE)
    return dict(pair.split("=", 1) for pair in line.split())


class PodProcess(Server):
    """The container's file system is the folder `root`, and paths into it are rewritten."""

    def __init__(self, release: Release, folder: Path) -> None:
        super().__init__(folder)
        self.root = folder / "root"
        self._release = release
        deployment = release.get("Deployment")
        self.container = container_of(deployment)
        volumes = deployment["spec"]["template"]["spec"]["volumes"]
        for mount in self.container["volumeMounts"]:
            [volume] = (volume for volume in volumes if volume["name"] == mount["name"])
            self._mount(volume, Path(f"{self.root}{mount['mountPath']}"))
        self.env = self._variables() | NO_METADATA_SERVICES

    def launch(self) -> None:
        program, *words = self.container["command"] + self.container["args"]
        arguments = [self._moved(expand(word, self.env)) for word in words]
        assert program == "freshberg"
        assert any(word.startswith("--listen=127.0.0.1:") for word in arguments)
        image = {name: self._moved(value) for name, value in image_variables().items()}
        image |= {"PATH": os.defpath, "HOME": self._moved("/var/lib/freshberg")}
        with (self.folder / "stdout").open("wb") as out, (self.folder / "stderr").open("ab") as err:
            self._process = subprocess.Popen(
                [freshberg_binary(), *arguments],
                env=image | self.env,
                cwd=self.root,
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=err,
            )

    def probe(self, name: str) -> requests.Response:
        request = self.container[name]["httpGet"]
        ports = {port["name"]: port["containerPort"] for port in self.container["ports"]}
        client = self.client()
        client.url = f"{request['scheme'].lower()}://127.0.0.1:{ports[request['port']]}"
        return client.send("GET", request["path"], timeout=self.container[name]["timeoutSeconds"])

    def _moved(self, text: str) -> str:
        return re.sub(r"/(etc|var/lib)/freshberg\b", lambda found: f"{self.root}{found[0]}", text)

    def _mount(self, volume: Any, folder: Path) -> None:
        folder.mkdir(parents=True)
        for source in [] if "emptyDir" in volume else volume["projected"]["sources"]:
            [(kind, reference)] = source.items()
            data = self._read(kind, reference["name"])
            for item in reference.get("items") or [{"key": key, "path": key} for key in data]:
                file = folder / item["path"]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_text(self._moved(data[item["key"]]))
                file.chmod(volume["projected"]["defaultMode"])

    def _variables(self) -> dict[str, str]:
        variables: dict[str, str] = {}
        for variable in self.container["env"]:
            if "valueFrom" in variable:
                [(kind, reference)] = variable["valueFrom"].items()
                value = self._read(kind, reference["name"])[reference["key"]]
            else:
                value = self._moved(expand(variable.get("value", ""), variables))
            variables[variable["name"]] = value
        return variables

    def _read(self, kind: str, name: str) -> dict[str, str]:
        return self._release.read("Secret" if kind.startswith("secret") else "ConfigMap", name)
