"""Auditors' tools: replay, export, verify, reconcile and report."""
