"""A dbt project with the manual's sources, and a model on each."""

import json
from pathlib import Path
from typing import Any

import yaml

from engines import manual
from harness.openapi import PROJECT
from python.tools import run_tool

PAGE = "use/dbt.md"


class DbtProject:
    """`sources` starts as the manual's, and a test may change it between runs."""

    def __init__(
        self, program: Path, folder: Path, target: dict[str, Any], **variables: str
    ) -> None:
        self.folder = folder
        self.output = ""
        self.sources = yaml.safe_load(manual.code_block("Sources", "yaml", PAGE))
        self._program = program
        self._variables = variables
        (folder / "models").mkdir()
        self.write("dbt_project.yml", {"name": "shop", "profile": "shop"})
        self.write("profiles.yml", {"shop": {"target": "lake", "outputs": {"lake": target}}})
        # What `dbt deps` does for a local package.
        (folder / "dbt_packages").mkdir()
        (folder / "dbt_packages" / "freshberg").symlink_to(PROJECT / "dbt")
        for model, source in {"invoices": "orders", "credits": "refunds"}.items():
            query = "{{ config(materialized='table') }} SELECT * FROM {{ source('sales', '%s') }}"
            (folder / "models" / f"{model}.sql").write_text(query % source)

    @property
    def source(self) -> Any:
        return self.sources["sources"][0]

    def write(self, name: str, content: Any) -> None:
        (self.folder / name).write_text(yaml.safe_dump(content))

    def dbt(self, *arguments: str, code: int = 0) -> None:
        self.write("models/sources.yml", self.sources)
        result = run_tool(self._program, *arguments, home=self.folder, **self._variables)
        self.output = result.stdout
        assert result.returncode == code, self.output

    def freshness(self, code: int = 0) -> dict[str, Any]:
        """Runs `dbt source freshness`, and gives each table's result."""
        self.dbt("source", "freshness", code=code)
        return {one["unique_id"].split(".")[-1]: one for one in self._results("sources.json")}

    def build(self, code: int = 0) -> dict[str, str]:
        """Runs `dbt build`, and gives each model's status."""
        self.dbt("build", code=code)
        return {
            one["unique_id"].split(".")[-1]: one["status"]
            for one in self._results("run_results.json")
            if one["unique_id"].startswith("model.")
        }

    def _results(self, name: str) -> Any:
        return json.loads((self.folder / "target" / name).read_text())["results"]
