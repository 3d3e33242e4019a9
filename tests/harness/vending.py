"""Vended keys and signatures, and what an S3 server lets them do."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from harness.clients import RestClient

ASK = {"X-Iceberg-Access-Delegation": "vended-credentials"}

READS = {"get", "list"}
EVERYTHING = READS | {"put", "multipart", "delete", "bulk delete"}


@cache
def _session() -> Any:
    """One for all clients, since each session reads the service's model anew."""
    import boto3

    return boto3.Session()


def s3_client(endpoint: str, config: Mapping[str, str]) -> Any:
    """A boto3 client with the keys in a table's `config`."""
    return _session().client(
        "s3",
        endpoint_url=endpoint,
        region_name=config["client.region"],
        aws_access_key_id=config["s3.access-key-id"],
        aws_secret_access_key=config["s3.secret-access-key"],
        aws_session_token=config.get("s3.session-token"),
    )


def signed_client(endpoint: str, catalog: RestClient, config: Mapping[str, str]) -> Any:
    """A boto3 client with no keys, whose requests the catalog signs as a table's `config` says."""
    from botocore import UNSIGNED
    from botocore.config import Config
    from botocore.exceptions import ClientError

    def sign(request: Any, **_: Any) -> None:
        headers = {name: [str(value)] for name, value in request.headers.items()}
        asked = {"method": request.method, "uri": request.url, "headers": headers}
        asked["body"] = request.data.decode() if request.url.endswith("?delete") else None
        answer = catalog.send("POST", f"/{config['signer.endpoint']}", json=asked)
        if answer.status_code in (401, 403, 404):
            raise ClientError({"Error": {"Code": "AccessDenied"}}, "sign")
        request.url = answer.json()["uri"]
        for name, [value] in answer.json()["headers"].items():
            del request.headers[name]
            request.headers[name] = value

    unsigned = Config(signature_version=UNSIGNED, region_name=config["client.region"])
    client = _session().client("s3", endpoint_url=endpoint, config=unsigned)
    client.meta.events.register("before-sign.s3", sign)
    return client


def bucket_and_key(location: str) -> tuple[str, str]:
    bucket, _, key = location.partition("://")[2].partition("/")
    return bucket, key


def is_allowed(call: Callable[[], Any]) -> bool:
    """Any failure but a denial is raised."""
    from botocore.exceptions import ClientError

    try:
        return not call().get("Errors")
    except ClientError as error:
        if error.response["Error"]["Code"] != "AccessDenied":
            raise
        return False


def abilities(client: Any, owner: Any, folder: str) -> set[str]:
    """Which of EVERYTHING `client` can do in the folder. `owner` may do anything there."""
    bucket, prefix = bucket_and_key(folder)
    file = {"Bucket": bucket, "Key": f"{prefix}/probe"}
    owner.put_object(**file, Body=b"rows")

    def upload_in_parts() -> Any:
        upload = file | {"UploadId": client.create_multipart_upload(**file)["UploadId"]}
        tag = client.upload_part(**upload, PartNumber=1, Body=b"rows")["ETag"]
        parts = {"Parts": [{"PartNumber": 1, "ETag": tag}]}
        return client.complete_multipart_upload(**upload, MultipartUpload=parts)

    calls: dict[str, Callable[[], Any]] = {
        "get": lambda: client.get_object(**file),
        "list": lambda: client.list_objects_v2(Bucket=bucket, Prefix=f"{prefix}/"),
        "put": lambda: client.put_object(**file, Body=b"rows"),
        "multipart": upload_in_parts,
        "delete": lambda: client.delete_object(**file),
        "bulk delete": lambda: client.delete_objects(
            Bucket=bucket, Delete={"Objects": [{"Key": file["Key"]}]}
        ),
    }
    allowed = {name for name, call in calls.items() if is_allowed(call)}
    owner.delete_object(**file)
    return allowed


def reach_beyond(client: Any, owner: Any, own: str, sibling: str) -> set[str]:
    """The ways in which keys for the folder `own` get at `sibling`, whose name extends it."""
    bucket, prefix = bucket_and_key(own)
    source = {"Bucket": bucket, "Key": f"{bucket_and_key(sibling)[1]}/source"}
    owner.put_object(**source, Body=b"rows")
    calls: dict[str, Callable[[], Any]] = {
        "copy": lambda: client.copy_object(Bucket=bucket, Key=f"{prefix}/copy", CopySource=source),
        "list by name": lambda: client.list_objects_v2(Bucket=bucket, Prefix=prefix),
        "list the bucket": lambda: client.list_objects_v2(Bucket=bucket),
    }
    allowed = {name for name, call in calls.items() if is_allowed(call)}
    owner.delete_object(**source)
    return allowed | abilities(client, owner, sibling)
