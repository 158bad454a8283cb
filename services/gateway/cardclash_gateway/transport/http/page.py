"""Writes the settings into the client's page and styles, so that a brand needs no rebuild."""

import html
import json
import re
from collections.abc import Mapping

from cardclash_gateway.settings import GatewaySettings


def with_colours(styles: str, colours: Mapping[str, str]) -> str:
    variables = ";".join(f"--{name}:{colour}" for name, colour in colours.items())
    return f"{styles}:root,::backdrop{{{variables}}}\n" if colours else styles


def page_at(root: str, built: str, settings: GatewaySettings, colours: Mapping[str, str]) -> str:
    """`root` leads from the page's address to the client's files."""
    has_logo = settings.brand_logo_file is not None
    # clients/web/src/embed/site.ts reads it.
    site = {"name": settings.brand_name, "hasLogo": has_logo, "portals": settings.frame_ancestors}
    page = built.replace('"/icon.svg" type="image/svg+xml"', '"/logo"') if has_logo else built
    page = re.sub(r'\b(href|src)="/', lambda found: f'{found[1]}="{html.escape(root)}', page)
    if night := colours.get("night"):
        page = _replace('"theme-color" content="', night, '"', page)
    page = _replace('"cardclash" content="', json.dumps(site), '"', page)
    return _replace("<title>", settings.brand_name, "<", page) if settings.brand_name else page


def _replace(before: str, text: str, after: str, page: str) -> str:
    head, _, rest = page.partition(before)
    return head + before + html.escape(text) + rest[rest.index(after) :]
