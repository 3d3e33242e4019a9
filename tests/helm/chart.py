"""The chart, the manual's values for it, and its releases."""

import base64
import json
import re
from typing import Any

import yaml

from harness import unique_name, wait_until
from harness.openapi import PROJECT
from helm.cluster import Cluster, Tools

CHART = PROJECT / "deploy/helm"
PAGE = (PROJECT / "docs/start/kubernetes.md").read_text()
RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}

# The page's first block is complete. Its other blocks, and the cells of its table, add to that.
FIRST_VALUES, *_blocks = re.findall(r"^```yaml\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
MORE_VALUES: list[str] = _blocks + re.findall(r"\| `(\w+: \{.*\})` \|$", PAGE, re.MULTILINE)


def values_with(text: str) -> Any:
    """The first of the manual's additions that has this text."""
    return yaml.safe_load(next(values for values in MORE_VALUES if text in values))


def _merged(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _merged(base.get(key), value) for key, value in changes.items()}


def run_helm(tools: Tools, *arguments: str, values: Any = None) -> str:
    """With the manual's first values, and `values` over them."""
    given = json.dumps(_merged(yaml.safe_load(FIRST_VALUES), values or {}))
    return tools.run("helm", *arguments, "--values", "-", given=given)


def render(tools: Tools, values: Any = None, name: str = "freshberg") -> dict[str, Any]:
    """The objects, by kind."""
    text = run_helm(tools, "template", name, str(CHART), values=values)
    return {found["kind"]: found for found in yaml.load_all(text, yaml.CSafeLoader)}


def container_of(deployment: Any) -> Any:
    [container] = deployment["spec"]["template"]["spec"]["containers"]
    return container


class Release:
    """A release named freshberg, in a new namespace that enforces `restricted`."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.namespace = unique_name("test").replace("_", "-")
        metadata = {"name": self.namespace, "labels": RESTRICTED}
        cluster.create("", {"kind": "Namespace", "metadata": metadata})

    def apply(self, values: Any = None) -> str:
        """Installs or upgrades, and gives what Helm prints."""
        arguments = ["upgrade", "--install", "--namespace", self.namespace, "freshberg", str(CHART)]
        return run_helm(self.cluster.tools, *arguments, values=values)

    def get(self, kind: str, name: str = "freshberg") -> Any:
        return self.cluster.get(self.namespace, kind, name)

    def all(self, kind: str) -> Any:
        return self.cluster.get(self.namespace, kind)

    def add_secret(self, name: str, data: dict[str, str]) -> None:
        secret = {"kind": "Secret", "metadata": {"name": name}, "stringData": data}
        self.cluster.create(self.namespace, secret)

    def read(self, kind: str, name: str) -> dict[str, str]:
        """The content of a Secret or a ConfigMap."""
        data: dict[str, str] = self.get(kind, name)["data"]
        if kind == "Secret":
            return {key: base64.b64decode(value).decode() for key, value in data.items()}
        return data

    def try_pod(self, template: Any) -> None:
        pod = {"kind": "Pod", "metadata": template["metadata"] | {"name": "trial"}}
        self.cluster.create(self.namespace, pod | {"spec": template["spec"]}, is_dry_run=True)

    def wait_for_pods(self, count: int) -> Any:
        wait_until(lambda: len(self.all("Pod")) == count, f"{count} pods")
        return self.all("Pod")
