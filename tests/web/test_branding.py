"""The settings for framing, the brand and the prefix, and the files that are served for them."""

import html
import json
import random
import re
from importlib import resources
from urllib.parse import urljoin

import pytest

from cardclash_gateway.settings import GatewaySettings
from cardclash_gateway.transport.http.files import Files
from cardclash_gateway.transport.http.logo import MAX_BYTES
from cardclash_gateway.transport.http.palette import contrast, palette, parse, theme_of
from cardclash_gateway.transport.http.prefix import prefix_of, without
from cardclash_runtime.settings import SettingsError, load

SVG = '<svg xmlns="http://www.w3.org/2000/svg"><title>é</title></svg>'
STYLES = resources.files("cardclash_gateway.transport.http").joinpath("static/app.css").read_text()


@pytest.fixture
def served(monkeypatch):
    def served(path="/", **settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"CARDCLASH_{name.upper()}", str(value))
        return Files(load(GatewaySettings)).answer(path, {})

    return served


def test_with_no_origin_listed_nobody_may_frame_the_page(served):
    assert "frame-ancestors 'none';" in served().headers["content-security-policy"]


def test_origins_are_written_as_a_browser_writes_them(served):
    page = served(frame_ancestors="HTTPS://Portal.Example:443/, http://localhost:3000 http://a:80")
    expected = "frame-ancestors https://portal.example http://localhost:3000 http://a;"
    assert expected in page.headers["content-security-policy"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("frame_ancestors", "*", "each origin in full"),
        ("frame_ancestors", "https://*.portal.example", "each origin in full"),
        ("frame_ancestors", "'self'", "each origin in full"),
        ("frame_ancestors", "portal.example", "origins such as"),
        ("frame_ancestors", "https://portal.example/games", "no path"),
        ("frame_ancestors", "https://portal.example;script-src", "origins such as"),
        ("frame_ancestors", "https://portal.example:70000", "origins such as"),
        ("frame_ancestors", "https://bücher.example", "in ASCII"),
        ("frame_ancestors", "https://a " * 21, "at most 20"),
        ("brand_name", "x" * 41, "1 to 40 characters"),
        ("brand_name", "caf\udce9", "1 to 40 characters|valid string"),
        ("brand_accent", "red", "in hex"),
        ("brand_background", "#fff;}", "in hex"),
        ("brand_logo_file", "/no/such/logo.png", "No such file"),
    ],
)
def test_a_bad_value_is_refused_with_its_setting_and_its_cause(served, name, value, cause):
    with pytest.raises(SettingsError, match=f"^CARDCLASH_{name.upper()}: .*({cause})"):
        served(**{name: value})


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"\x89PNG\r\n\x1a\n".ljust(MAX_BYTES), "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"RIFF\n\0\0\0WEBPVP8 ", "image/webp"),
        (SVG.encode("utf-8-sig"), "image/svg+xml"),
        (SVG.encode("utf-16"), "image/svg+xml"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_logo_is_served_as_what_it_is_and_can_run_no_script(served, tmp_path, content, kind):
    (tmp_path / "logo.gif").write_bytes(content)
    logo = served("/logo", brand_logo_file=tmp_path / "logo.gif")
    assert (logo.headers["content-type"], logo.body) == (kind, content)
    assert logo.headers["content-security-policy"].startswith("sandbox; script-src 'none'")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n\x1a\n".ljust(MAX_BYTES + 1), "at most 256 KiB"),
        (b"", "expected a PNG"),
        (b"<html></html>", "expected a PNG"),
        (b"<svg></svg>", "needs xmlns"),
        (SVG.encode()[:-3], "line 1, column"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_logo_that_no_browser_would_show_is_refused(served, tmp_path, content, cause):
    (tmp_path / "logo.png").write_bytes(content)
    with pytest.raises(SettingsError, match=f"^CARDCLASH_BRAND_LOGO_FILE: .*{cause}"):
        served(brand_logo_file=tmp_path / "logo.png")


def test_the_name_is_text(served):
    name = "</title><i src=\"/x\">\\1 & 'co'"
    page = served(brand_name=name).body.decode()
    assert html.unescape(re.search("<title>([^<]*)</title>", page)[1]) == name
    site = html.unescape(re.search('"cardclash" content="([^"]*)">', page)[1])
    assert json.loads(site)["name"] == name and "<i " not in page


def test_text_is_readable_whatever_the_colours():
    rng, own = random.Random(1), dict(re.findall(r"--([a-z-]+): ?(#[0-9a-f]{6})\b", STYLES))
    corners = [f"#{r}{g}{b}" for r in ("00", "ff") for g in ("00", "ff") for b in ("00", "ff")]
    pairs = [(one, other) for one in corners for other in (*corners, None)]
    pairs += [(f"#{rng.getrandbits(24):06x}", f"#{rng.getrandbits(24):06x}") for _ in range(150)]
    inks = ("text", "soft", "muted", "accent", "own", "foe", "gain")
    together = [(ink, on) for ink in inks for on in ("night", "well", "panel", "sunken", "raised")]
    together += [("on-brand", "brand"), ("ink", "accent"), ("faint", "well"), ("faint", "sunken")]
    for accent, background in pairs:
        colours = own | palette(theme_of(STYLES), accent, background)
        assert colours["brand"] == accent
        for ink, on in together:
            ratio = contrast(parse(colours[ink]), parse(colours[on]))
            assert ratio >= 4.5, (accent, background, ink, on)


def test_a_dark_background_is_kept_exactly(served):
    assert b"--night:#112233" in served("/app.css", brand_background=" 123").body


@pytest.mark.parametrize("path", ["/", "/history", "/history/", "/join/ABC234", "/index.html"])
def test_the_page_finds_its_files_under_a_prefix_that_no_setting_names(served, path):
    links = re.findall(r'(?:href|src)="(.+?)"', served(path).body.decode())
    found = {urljoin(f"https://portal.example/cards{path}", link) for link in links}
    assert found == {f"https://portal.example/cards/{n}" for n in ("icon.svg", "app.css", "app.js")}


def test_a_prefix_is_whole_segments():
    prefix = prefix_of("https://portal.example/cardclash/")
    paths = ("/cardclash", "/cardclash/app.js", "/app.js", "/cardclash.v1.PlayService/Watch")
    assert [without(prefix, path) for path in paths] == ["/", "/app.js", *paths[2:]]
