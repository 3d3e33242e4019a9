"""Runs clients against three replicas among faults, and checks what they saw."""
