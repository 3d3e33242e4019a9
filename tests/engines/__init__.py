"""Tests with real query engines. Start them with `scripts/test engines`."""
