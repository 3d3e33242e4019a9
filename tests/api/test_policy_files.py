"""Policies in a file: `freshberg policy export` and `apply`."""

import textwrap
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from harness import RawTable, namespace_path, rfc3339, unique_name
from harness.access import SignedIn
from harness.commands import Commands
from harness.following import events
from harness.lineage import selecting
from harness.manifests import File, ManifestTable, surveyed
from harness.openapi import PROJECT, check_response, check_schema
from harness.regions import settings_as_properties
from harness.server import run_freshberg
from harness.views import RawView

ROUTE = "/v1/freshness/policy-file"
SCHEMA = (PROJECT / "schema/policy-file.json").as_uri()


@pytest.fixture
def shared_server(replicas):
    return replicas.first


@pytest.fixture
def freshberg(server):
    return Commands(server.url)


@pytest.fixture
def apply(freshberg, namespace, tmp_path):
    """In the text, `NS` stands for the test's namespace."""

    def run(text, *flags, status=0):
        file = tmp_path / "policies.yaml"
        file.write_text(textwrap.dedent(text).lstrip("\n").replace("NS", namespace))
        said = freshberg("policy", "apply", str(file), *flags, status=status)
        return said.replace(namespace, "NS").replace(f"{tmp_path}/", "")

    return run


@pytest.fixture
def make(rest, namespace):
    def create(name, **settings):
        table = RawTable.create(rest, namespace, settings_as_properties(**settings), name)
        table.add_snapshot()
        return table

    return create


def in_force(table):
    policy = table.rest.get(f"{table.path}/freshness/policy")["policy"]
    return {key: (one["value"], one["from"]) for key, one in policy.items() if "." not in key}


def verdict(table):
    contract = table.contract()
    return contract["status"], *contract["reasons"]


EVERYTHING = """
    policies:
      NS-gold:
        scope: [NS]
        pattern: 'sums$'
        priority: 5
        settings: {warn-after: 30d}
    namespaces:
      NS:
        owner: sales-team
        holidays: [2020-12-25, 2021-01-01]
    tables:
      NS.orders:
        stale-after: 1h
      NS.sums:
        stale-after: 90d
        upstreams:
          - NS.orders
    """


def test_a_dry_run_shows_what_the_apply_then_does(rest, make, apply, clock, replicas):
    orders, sums = make("orders", stale_after="1d"), make("sums")
    clock.advance(hours=2)
    file_before = orders.load()["metadata-location"]
    tried = apply(EVERYTHING, "--dry-run")
    for line in [
        "+ policy NS-gold\n",
        "+ namespace NS\n",
        "+ table NS.orders\n    + stale-after: 1h (over its own 1d)\n",
        "    + upstreams: NS.orders\n",
        "2 tables would change status:\n",
        "NS.orders  fresh    stale  NS.orders last received data 2 h ago; its limit is 1 h",
        "NS.sums    unknown  late ",
        "Dry run: it would change 4 entries.\n",
    ]:
        assert line in tried
    assert (verdict(orders), in_force(sums)) == (("fresh",), {})

    assert "2 tables changed status" in apply(EVERYTHING)
    assert verdict(replicas.on_second(orders)) == ("stale", "data-too-old")
    assert verdict(replicas.on_second(sums)) == ("late", "upstream-stale")
    assert in_force(orders)["stale-after"] == ("1h", "file")
    assert in_force(sums)["warn-after"][1].startswith("policy:")
    assert orders.load()["metadata-location"] == file_before
    downstream = rest.get(f"{orders.path}/freshness/downstream")["downstream"]
    assert [(one["identifier"]["name"], one["origin"]) for one in downstream] == [("sums", "typed")]
    replicas.settle()
    assert [event["to"] for event in events(rest, "status", table=sums.dotted)][-1] == "late"
    assert events(rest, "policy", table=orders.dotted)[-1]["to"]["stale-after"]["from"] == "file"

    version = replicas.first.sql("SELECT policy_version FROM freshberg.settings")
    assert apply(EVERYTHING).endswith("Nothing to change.\n")
    assert replicas.first.sql("SELECT policy_version FROM freshberg.settings") == version


def test_an_entry_comes_before_its_table_and_outlives_it(rest, namespace, make, apply, clock):
    make("order")
    said = apply("tables: {NS.orders: {stale-after: 1h}, NS.later.x: {owner: me}}")
    assert "There is no table NS.orders yet; did you mean NS.order?" in said
    table = make("orders")
    assert in_force(table) == {"stale-after": ("1h", "file")}
    assert in_force(table := table.rename("old")) == {}
    clock.advance(days=2)
    built = make("built")
    clock.advance(hours=2)
    assert verdict(built.rename("orders")) == ("stale", "data-too-old")


def test_the_files_upstreams_take_the_place_of_the_tables_own(rest, make, apply, clock, replicas):
    old, _ = make("old", stale_after="1h"), make("new", stale_after="9d")
    middle = make("middle", stale_after="9d", upstreams=old.dotted)
    top = make("top", stale_after="9d", upstreams=middle.dotted)
    clock.advance(hours=2)
    replicas.settle()
    assert "NS.top     late  fresh" in apply("tables: {NS.middle: {upstreams: NS.new}}")
    middle.add_snapshot()
    assert verdict(top) == ("fresh",)
    assert rest.get(f"{old.path}/freshness/downstream")["downstream"] == []
    replicas.settle()
    between = rfc3339(clock.now())
    clock.advance(minutes=1)

    assert "(its own NS.old applies again)" in apply("tables:\n  NS.middle:\n")
    assert verdict(top) == ("late", "upstream-stale")
    replicas.settle()
    assert middle.contract(at=between)["status"] == "fresh"
    for table in (middle, top):
        statuses = [event["to"] for event in events(rest, "status", table=table.dotted)]
        assert statuses[statuses.index("late") :] == ["late", "fresh", "late"]


def test_a_view_can_have_an_entry(rest, namespace, make, apply):
    make("orders", stale_after="1d")
    make("other", stale_after="1ms")
    view = RawView.create(rest, namespace, "totals", **selecting("table orders", namespace))
    apply("tables: {NS.totals: {upstreams: [NS.other], owner: bi}}")
    contract = rest.get(f"{view.path}/freshness")
    assert (contract["status"], contract["owner"]) == ("stale", "bi")


def test_an_export_applies_as_it_is_and_then_rules(server, rest, namespace, make, freshberg):
    odd = make('a.b: "c" #\u2028', stale_after="off", owner="no", deadline="*/5 * * * *")
    orders = make("orders", stale_after="1d", upstreams=f'{namespace}."x y"')
    rest.post(f"{namespace_path(namespace)}/properties", {"updates": {"freshness.owner": "12"}})
    exported = freshberg("policy", "export", namespace)
    document = yaml.safe_load(exported)
    check_schema(document, SCHEMA)
    assert document["namespaces"] == {namespace: {"owner": "12"}}
    assert document["tables"][orders.dotted]["stale-after"] == "1d"
    values = [{key: one[0] for key, one in in_force(table).items()} for table in (odd, orders)]

    def apply_input(text):
        result = run_freshberg("policy", "apply", "-", env=freshberg.env, input=text)
        assert result.returncode == 0, result
        return result.stdout

    assert "No table changed status" in apply_input(exported)
    assert values == [{key: one[0] for key, one in in_force(t).items()} for t in (odd, orders)]
    assert freshberg("policy", "export", "--namespace", namespace) == exported
    apply_input(exported.replace("stale-after: 1d", "stale-after: 2h"))
    assert "overrides the table's own stale-after of 1d" in freshberg("policy", orders.dotted)
    said = freshberg("policy", "set", orders.dotted, "stale-after=3h", status=2)
    assert 'a policy file sets it to "2h"' in said
    assert "overrides" not in freshberg("policy", "unset", orders.dotted, "stale-after")
    assert in_force(orders)["stale-after"] == ("2h", "file")


def test_only_pruning_removes_an_entry_that_the_file_lacks(rest, namespace, make, apply):
    orders, sums = make("orders"), make("sums")
    elsewhere = f"{unique_name('other')}.t"
    rest.post(f"{namespace_path(namespace)}/properties", {"updates": {"motto": "sell"}})
    apply(f"{EVERYTHING}  {elsewhere}: {{owner: them}}")
    less = "tables: {NS.sums: {stale-after: 90d}}"
    said = apply(less, "--namespace", namespace)
    assert "- upstreams: NS.orders" in said and "not in the file: 2 entries" in said
    assert "upstreams" not in in_force(sums) and "stale-after" in in_force(orders)
    assert "- table NS.orders" in apply(less, "--prune", "--namespace", namespace)
    assert in_force(orders) == {}
    assert rest.get(namespace_path(namespace))["properties"]["motto"] == "sell"
    left = rest.get(ROUTE)
    assert elsewhere in left["tables"] and f"{namespace}-gold" in left["policies"]
    assert "not within namespace NS" in apply(EVERYTHING, "--namespace", namespace, status=2)
    assert "is empty" in apply("# nothing\n", "--prune", status=2)
    apply(less, "--prune")
    assert rest.get(ROUTE)["policies"] == {} and elsewhere not in rest.get(ROUTE)["tables"]


@pytest.mark.parametrize(
    ("lines", "line", "words"),
    [
        ("  NS.b:\n    stale_after: 1h", 5, 'did you mean "freshness.stale-after"'),
        ("  NS.b:\n    owner: x\n    stale-after: 300", 6, "300"),
        ("  NS.b:\n    stale-after:", 5, "has no value"),
        ("  NS.b:\n    stale-after: 1h\n    warn-after: 2h", 6, "is above"),
        ("  NS.b:\n    deadline: */5 * * * *", 5, "quote a value that starts with *"),
        ("  NS.b:\n\towner: x", 5, "indent with spaces"),
        ("  NS.b:\n    maintenance: {window: x}", 5, "write a longer key whole"),
        ("  NS.b: 1h", 4, "it takes settings"),
        ("  NS.a: {}", 4, "is already set"),
        ("  NS.`a`: {}", 4, "the same name as"),
        ("  NS.*: {owner: x}", 4, "no wildcard"),
        ("  orders: {owner: x}", 4, "NAMESPACE.TABLE"),
        ("  NS.b:\n    upstreams: NS.a\n  NS.c:\n    upstreams: NS.c", 7, "a cycle"),
        ("  NS.events:\n    event-time-column: tz", 5, '"tz"'),
        ("  NS.events:\n    partition-by: region", 5, "not partitioned"),
        ("table:\n  NS.b: {}", 4, "only tables, namespaces and policies"),
        ("namespaces:\n  NS.nowhere: {owner: x}", 5, "no such namespace"),
        ("namespaces:\n  NS:\n    upstreams: NS.a", 6, "upstreams"),
        ("policies:\n  p:\n    scop: NS\n    settings: {}", 5, '"scop"'),
        ("policies:\n  p:\n    settings:\n      owner: x\n      deadline: x", 8, "deadline"),
        ("  NS.b: " + "[" * 200_000, 4, "nested too deeply"),
        ("  NS.b: &b {<<: *b}", 4, "nested too deeply"),
    ],
    ids=range(22),
)
def test_a_fault_gives_its_line_and_changes_nothing(rest, namespace, apply, lines, line, words):
    ManifestTable.create(rest, namespace, name="events")
    said = apply(f"tables:\n  NS.a:\n    owner: x\n{lines}\n", status=2)
    assert f"policies.yaml, line {line}: " in said and words in said
    assert rest.get(ROUTE, params={"namespace": namespace})["tables"] == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_editors_save_it_with_anchors(namespace, make, freshberg, tmp_path, encoding):
    tables = [make("a"), make("b")]
    text = f"""---
tables:
  {namespace}.a: &gold {{stale-after: 1h, owner: Zoë}}
  {namespace}.b:
    <<: *gold
    freshness.idle-is-fresh: yes  # Quiet at night.
    stale-after: 2h
"""
    (tmp_path / "p.yml").write_text(text, encoding, newline="\r\n")
    freshberg("policy", "apply", str(tmp_path / "p.yml"))
    assert [in_force(table)["stale-after"][0] for table in tables] == ["1h", "2h"]
    assert in_force(tables[1])["owner"][0] == "Zoë"


def test_a_column_from_a_file_is_read_with_no_commit(rest, namespace, apply, clock):
    table = ManifestTable.create(rest, namespace, name="events")
    table.write([File(clock.now())])
    surveyed(table)
    assert "manifests of 1 table are then read" in apply(
        "tables: {NS.events: {event-time-column: ts}}"
    )
    assert table.contract()["watermark"]["source"] == "column:ts"


def test_files_that_are_applied_at_once_do_not_mix(namespace, make, replicas):
    tables = [make(f"t{number}") for number in range(5)]

    def send(number):
        owner = {"owner": f"team{number}"}
        file = {"tables": {t.dotted: owner for t in tables}, "namespaces": {namespace: owner}}
        server = (replicas.first, replicas.second)[number % 2]
        check_response(answer := server.client().send("POST", ROUTE, json=file))
        assert answer.ok

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, range(8)))
    file = tables[0].rest.get(ROUTE, params={"namespace": namespace})
    assert len({one["owner"] for part in file.values() for one in part.values()}) == 1


def test_a_caller_sees_and_changes_only_what_is_theirs(guarded_server):
    admin = SignedIn(guarded_server.url)
    ours, theirs = admin.new_namespace(), admin.new_namespace()
    table = RawTable.create(admin, ours, name="t")
    RawTable.create(admin, theirs, {"freshness.upstreams": table.dotted}, "secret")
    admin.post(ROUTE, {"tables": {f"{theirs}.secret": {"stale-after": "1d"}}})
    writer = admin.new_client("write", ours)
    for settings in [{"maintenance": "run"}, {"upstreams": f"{theirs}.secret"}]:
        writer.error("POST", ROUTE, 403, json={"tables": {table.dotted: settings}})
    writer.error("POST", ROUTE, 403, json={"policies": {"p": {"settings": {}}}})
    writer.error("POST", ROUTE, 403, json={"tables": {f"{theirs}.secret": {"stale-after": "1d"}}})
    file = {"tables": {table.dotted: {"stale-after": "1ms", "upstreams": []}}}
    applied = writer.post(f"{ROUTE}?prune=true", file)
    assert "secret" not in str([applied, writer.get(ROUTE)])
    assert f"{theirs}.secret" in admin.get(ROUTE)["tables"]
    # The file's list hides the table's own, which must be checked all the same.
    update = {"action": "set-properties", "updates": {"freshness.upstreams": f"{theirs}.secret"}}
    writer.error("POST", table.path, 403, json={"requirements": [], "updates": [update]})
