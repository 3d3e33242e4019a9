"""Tests of the Python package and the dbt package. Start them with `scripts/test python`."""
