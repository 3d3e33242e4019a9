name: freshberg
version: 0.2.0
config-version: 2
# `loaded_at_query` came with 1.10, and a test's `arguments` with 1.10.5.
require-dbt-version: ">=1.10.5"
