"""`cardclash demo`: SDK clients play one paid match, and a narrator tells it."""
