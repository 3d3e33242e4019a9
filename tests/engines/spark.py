"""A local Spark session, set up as the manual says."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from engines import manual
from engines.drivers import INSTALLED, Driver, driven, java_command
from engines.lake import Lake

SMALL_SESSION = {
    "spark.master": "local[2]",
    "spark.app.name": "freshberg-tests",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.datetime.java8API.enabled": "true",
}


def start_spark(
    lake: Lake, folder: Path, more_settings: Mapping[str, str] | None = None
) -> AbstractContextManager[Driver]:
    settings = manual.properties(
        lake.set_up("Spark", "properties") + lake.set_up(manual.GATED, "properties")
    )
    settings.update(more_settings or {})
    jars = (INSTALLED / "spark" / "classpath").read_text()
    for package in settings.pop("spark.jars.packages").split(","):
        _, artifact, version = package.split(":")
        assert f"/{artifact}-{version}.jar" in jars, f"the manual's {package} is not installed"
    command = [*java_command("spark", folder, settings | SMALL_SESSION), "SparkDriver"]
    return driven(command, folder, lake.environment() | {"SPARK_LOCAL_IP": "127.0.0.1"})
