"""The contracts of many tables in one answer."""

import pytest

from harness import CatalogClock, RawTable, wait_until

OVERVIEW = "/v1/freshness"
WORST_FIRST = ["stale", "late", "unknown", "sick", "fresh_a", "fresh_b"]


@pytest.fixture
def overview(rest, namespace):
    """Asks about a namespace with the tables above, of which `fresh_b` is in a nested one."""
    inner = [namespace, "inner"]
    rest.post("/v1/namespaces", {"namespace": inner})
    hourly = {"freshness.stale-after": "1h"}
    for within, name, properties in [
        (inner, "fresh_b", hourly),
        (namespace, "late", {"freshness.warn-after": "1ms", "owner": "Checkout"}),
        (namespace, "fresh_a", hourly | {"freshness.owner": "checkout"}),
        (namespace, "stale", {"freshness.stale-after": "1ms"}),
        (namespace, "sick", hourly | {"freshness.health.too-many-snapshots.warning": "1"}),
        (namespace, "unknown", {}),
    ]:
        RawTable.create(rest, within, properties, name).add_snapshot()
    rest.delete(RawTable.create(rest, namespace).path)

    def ask(**query):
        return rest.get(OVERVIEW, params={"namespace": namespace, **query})

    wait_until(lambda: ask()["counts"]["stale"])
    return ask


def names(answer):
    return [table["identifier"]["name"] for table in answer["tables"]]


def test_tables_come_worst_first_and_in_pages(overview):
    everything = overview()
    assert names(everything) == WORST_FIRST
    assert everything["counts"] == {"stale": 1, "late": 1, "unknown": 1, "fresh": 3}
    assert everything["next-page-token"] is None
    pages = [overview(pageSize=2)]
    while pages[-1]["next-page-token"]:
        pages.append(overview(pageSize=2, pageToken=pages[-1]["next-page-token"]))
    assert [names(page) for page in pages] == [WORST_FIRST[:2], WORST_FIRST[2:4], WORST_FIRST[4:]]
    assert all(page["counts"] == everything["counts"] for page in pages)


def test_filters_pick_tables_and_only_namespace_and_owner_change_the_counts(overview, namespace):
    counts = overview()["counts"]
    for query, expected in [
        ({"status": "Stale, late"}, ["stale", "late"]),
        ({"health": "warning,critical"}, ["sick"]),
        ({"status": "stale", "health": "warning"}, []),
        ({"owner": ""}, WORST_FIRST),
    ]:
        answer = overview(**query)
        assert (names(answer), answer["counts"]) == (expected, counts)
    owned = overview(owner=" CHECKOUT ")
    assert names(owned) == ["late", "fresh_a"]
    assert owned["counts"] == {"stale": 0, "late": 1, "unknown": 0, "fresh": 1}
    for separator in ".\x1f":
        assert names(overview(namespace=f"{namespace}{separator}inner")) == ["fresh_b"]


def test_pages_hold_every_table_of_a_large_namespace_once(server, rest, namespace):
    first = RawTable.create(rest, namespace, name="t")
    # The server reads tables 500 at a time, and copying rows is far quicker than creating them.
    server.sql(
        "WITH copied AS ("
        " INSERT INTO freshberg.relations (is_view, namespace, name, uuid, is_registered, state)"
        " SELECT false, namespace, md5(copy::text), gen_random_uuid(), false, state"
        " FROM freshberg.relations, generate_series(1, 1100) AS copy WHERE namespace = %s"
        " RETURNING id) INSERT INTO freshberg.changed_tables (table_id) TABLE copied",
        namespace,
    )
    found, query = [], {"namespace": namespace, "pageSize": 200, "pageToken": ""}
    while query["pageToken"] is not None:
        page = rest.send("GET", OVERVIEW, params=query).json()
        found += names(page)
        query["pageToken"] = page["next-page-token"]
    # The evaluator may still be locking these rows, in another order.
    with server.evaluator_held():
        server.sql(
            "DELETE FROM freshberg.relations WHERE namespace = %s AND name <> 't'", namespace
        )
    assert found == sorted(set(found))
    assert (len(found), found[-1], page["counts"]["unknown"]) == (1101, first.name, 1101)


def test_bad_parameters_are_refused_with_the_cause(rest):
    for query, status, cause in [
        ("status=old", 400, "fresh, unknown, late, stale"),
        ("health=", 400, "must list some"),
        ("state=stale", 400, 'did you mean "status"'),
        ("status=stale&status=late", 400, "twice"),
        ("pageSize=many", 400, "pageSize"),
        ("pageToken=x", 400, "pageToken"),
        ("namespace=no.where", 404, "no.where"),
    ]:
        assert cause in rest.error("GET", f"{OVERVIEW}?{query}", status)["message"], query


def test_the_list_is_right_while_the_evaluator_is_held_up(start_server):
    server = start_server()
    rest, clock = server.rest, CatalogClock(server)
    rest.post("/v1/namespaces", {"namespace": ["sales"]})

    def create(name, limit, **more):
        table = RawTable.create(rest, "sales", {"freshness.stale-after": limit} | more, name)
        table.add_snapshot()
        return table

    tables = {name: create(name, "1d") for name in ["calm", "tightened", "dropped", "renamed"]}
    tables["aging"] = create("aging", "1h")
    create("derived", "1d", **{"freshness.upstreams": "sales.tightened"})
    server.wait_until_settled()
    with server.evaluator_held():
        clock.advance(hours=2)
        rest.put(f"{tables['tightened'].path}/freshness/policy", {"stale-after": "1m"})
        rest.delete(tables["dropped"].path)
        moved = {"namespace": ["sales"], "name": "a_new_name"}
        rest.post(
            "/v1/tables/rename", {"source": tables["renamed"].identifier, "destination": moved}
        )
        RawTable.create(rest, "sales", name="empty")
        pages = [rest.get(OVERVIEW, params={"pageSize": 1})]
        while token := pages[-1]["next-page-token"]:
            pages.append(rest.get(OVERVIEW, params={"pageSize": 1, "pageToken": token}))
        listed = [name for page in pages for name in names(page)]
        assert listed == ["aging", "tightened", "derived", "empty", "a_new_name", "calm"]
        for page in pages:
            assert page["counts"] == {"stale": 2, "late": 1, "unknown": 1, "fresh": 2}
        assert names(rest.get(OVERVIEW, params={"status": "fresh"})) == ["a_new_name", "calm"]
