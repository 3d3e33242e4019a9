"""A local Spark session, and the maintenance job, set up as the manual says."""

import subprocess
import sys
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

from engines import manual
from engines.drivers import INSTALLED, QUICK_JVM, Driver, driven, java_command, running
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
    lake: Lake,
    folder: Path,
    more_settings: Mapping[str, str] | None = None,
    library: str | None = None,
) -> AbstractContextManager[Driver]:
    settings = manual.properties(
        lake.set_up("Spark", "properties") + lake.set_up(manual.GATED, "properties")
    )
    settings.update(more_settings or {})
    jars = (INSTALLED / "spark" / "classpath").read_text()
    for package in settings.pop("spark.jars.packages").split(","):
        _, artifact, version = package.split(":")
        assert f"/{artifact}-{version}.jar" in jars, f"the manual's {package} is not installed"
    command = java_command("spark", folder, settings | SMALL_SESSION)
    if library:
        command[-1] += ":" + (INSTALLED / library / "classpath").read_text().strip()
    return driven(
        [*command, "SparkDriver"], folder, lake.environment() | {"SPARK_LOCAL_IP": "127.0.0.1"}
    )


def add_catalog(spark: Driver, name: str, url: str, s3_endpoint: str, **more: str) -> None:
    settings = {"type": "rest", "uri": url, "s3.endpoint": s3_endpoint, **more}
    settings |= {"s3.path-style-access": "true", "client.region": "us-east-1"}
    spark.sql(f"SET spark.sql.catalog.{name}=org.apache.iceberg.spark.SparkCatalog")
    for key, value in settings.items():
        spark.sql(f"SET `spark.sql.catalog.{name}.{key}`={value}")


def start_job(
    lake: Lake, folder: Path, more_settings: Mapping[str, str], *arguments: str, **variables: str
) -> AbstractContextManager[subprocess.Popen[bytes]]:
    """Submits the maintenance job. The process is spark-submit's, and the job ends with it."""
    settings = manual.properties(lake.set_up("Spark", "properties"))
    del settings["spark.jars.packages"]
    options = [option for option in QUICK_JVM if not option.startswith("-Xmx")]
    settings |= SMALL_SESSION | dict(more_settings)
    settings["spark.driver.extraJavaOptions"] = " ".join([*options, f"-Djava.io.tmpdir={folder}"])
    # Far from UTC, so that a time without its zone would pick other files.
    settings["spark.sql.session.timeZone"] = "Pacific/Chatham"
    home = INSTALLED / "pyspark" / "home"
    command = [
        str(home / "bin" / "spark-submit"),
        *(word for setting in settings.items() for word in ("--conf", "=".join(setting))),
        str(manual.REPOSITORY / "deploy" / "spark_maintenance.py"),
        "--poll-seconds=0.2",
        *arguments,
    ]
    jars = (INSTALLED / "spark" / "classpath").read_text().strip().split(":")
    variables |= {
        "SPARK_HOME": str(home),
        "SPARK_DIST_CLASSPATH": ":".join(jar for jar in jars if "/org/apache/iceberg/" in jar),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "PYSPARK_PYTHON": sys.executable,
    }
    folder.mkdir(exist_ok=True)
    return running(command, folder, lake.environment() | variables)
