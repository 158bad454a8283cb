"""A finished match in words, and held against its pot: for the audit and the staff console."""
