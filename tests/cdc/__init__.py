"""Tests with a real Debezium pipeline. Start them with `scripts/test cdc`."""
