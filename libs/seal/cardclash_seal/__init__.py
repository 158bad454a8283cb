"""Sealed logs as data: trees, signed checkpoints, leaves and receipts. No I/O.

docs/auditors/sealed-logs.md defines the formats. Whatever is wrong raises `errors.SealError`.
"""
