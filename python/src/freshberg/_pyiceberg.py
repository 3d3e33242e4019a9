"""The contract of a PyIceberg table."""

from typing import TYPE_CHECKING

from freshberg._contract import Contract, read_contract
from freshberg._errors import AccessError, FreshbergError, ParameterError, UnavailableError
from freshberg._names import format_name, path_of
from freshberg._replies import Reply
from freshberg._session import PATIENCE_SECONDS

if TYPE_CHECKING:
    from pyiceberg.catalog.rest import RestCatalog
    from pyiceberg.table import Table


def _get(catalog: "RestCatalog", path: str, query: dict[str, str]) -> Reply:
    # PyIceberg has no public way to send a request with its catalog's sign-in, TLS and headers.
    try:
        response = catalog._session.get(
            catalog.url(path),
            params=query,
            # The caller wants the contract even of a table that this catalog would not load now.
            headers={"Freshberg-Require": None},
            timeout=PATIENCE_SECONDS,
        )
    except OSError as error:
        raise UnavailableError(
            f'could not reach the catalog "{catalog.name}": {type(error).__name__}'
        ) from None
    return Reply.read(response.status_code, response.content)


def _sign_in_again(catalog: "RestCatalog") -> None:
    from pyiceberg.exceptions import RESTError

    try:
        catalog._refresh_token()
    except (RESTError, OSError) as error:
        raise AccessError(f'could not sign in to the catalog "{catalog.name}": {error}') from None


def _ask(catalog: "RestCatalog", path: str, query: dict[str, str]) -> Contract:
    reply = _get(catalog, path, query)
    if reply.status == 401 and "credential" in catalog.properties:
        _sign_in_again(catalog)
        reply = _get(catalog, path, query)
    return read_contract(reply.checked())


def contract_of(table: "Table") -> Contract:
    """The contract, as of now, of the snapshot that this object would read.

    That is not the table's newest if others have committed since it was loaded. The request goes
    through the table's own catalog, with its sign-in.
    """
    from pyiceberg.catalog.rest import RestCatalog

    catalog = getattr(table, "catalog", None)
    if not isinstance(catalog, RestCatalog):
        raise ParameterError(
            "contract_of takes a table that PyIceberg loaded from a REST catalog; for a name, use "
            "Client.contract"
        )
    snapshot = table.current_snapshot()
    snapshot_id = snapshot.snapshot_id if snapshot else None
    path = f"{path_of(table.name())}/freshness"
    # Only the head's contract has every check, so it comes first.
    contract = _ask(catalog, path, {})
    if contract.snapshot_id != snapshot_id and snapshot_id is not None:
        contract = _ask(catalog, path, {"snapshot-id": str(snapshot_id)})
    if contract.snapshot_id != snapshot_id:
        raise FreshbergError(
            f"{format_name(table.name())} has changed since this object was loaded, and the "
            "catalog has no contract for what it would read; call its refresh()"
        )
    return contract
