"""Where release 0.1.0 had these names."""

from cardclash._internal.caller import new_request_id
from cardclash.paging import PAGE_SIZE, Page, paged

__all__ = ["PAGE_SIZE", "Page", "new_request_id", "paged"]
