"""Creates, writes, reads and purges a table, and prints its location.

It runs in a process of its own, since s3fs needs another botocore than the tests have.
"""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog


def main() -> None:
    catalog = load_catalog("freshberg", **json.loads(sys.argv[1]))
    rows = pa.table({"id": [1, 2], "region": ["eu", "a+b é/c"]})
    with catalog.create_table_transaction("sales.by_pyiceberg", rows.schema) as staged:
        with staged.update_spec() as spec:
            spec.add_identity("region")
        staged.append(rows)
    table = catalog.load_table("sales.by_pyiceberg")
    table.append(rows)
    other = catalog.create_table("sales.beside_it", rows.schema)
    other.append(rows)
    assert sorted(table.scan().to_arrow()["id"].to_pylist()) == [1, 1, 2, 2]
    assert len(other.scan().to_arrow()) == 2
    stray = table.io.new_output(f"{table.location()}/data/stray")
    stray.create().close()
    table.io.delete(stray)
    assert not stray.exists()
    catalog.purge_table("sales.by_pyiceberg")
    print(table.location())


if __name__ == "__main__":
    main()
