"""A brand's two colours, as the web client's style variables.

Contrast depends only on luminance. So the background lends each shade its hue, and each shade keeps
the luminance that it has in the client's own theme: what was readable stays so.
"""

import colorsys
import re
from collections.abc import Callable, Mapping
from typing import TypeAlias

Colour: TypeAlias = tuple[float, ...]

# WCAG's least for text is 4.5. The rest allows for the two sides' panels, which are lighter.
_READABLE = 5.2
_BLACK: Colour = (0, 0, 0)
_WHITE: Colour = (1, 1, 1)
# The variables of clients/web/src/styles/theme.css that follow the background.
_SHADES = (
    *("night", "shadow", "well", "ledge", "panel", "sunken", "raised", "line", "glow", "halo"),
    *("rim", "faint", "muted", "soft", "text"),
)


def parse(text: str) -> Colour:
    return tuple(byte / 255 for byte in bytes.fromhex(text.removeprefix("#")))


def luminance(colour: Colour) -> float:
    red, green, blue = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: Colour, other: Colour) -> float:
    darker, lighter = sorted((luminance(one), luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def theme_of(styles: str) -> dict[str, str]:
    """The shades that a style sheet gives."""
    found = dict(re.findall(r"--([a-z]+): ?(#[0-9a-f]{6})\b", styles))
    return {name: found[name] for name in _SHADES}


def palette(theme: Mapping[str, str], accent: str | None, background: str | None) -> dict[str, str]:
    """The variables that differ from the theme's."""
    own = {name: parse(text) for name, text in theme.items()}
    colours = _shades(own, parse(background)) if background else {}
    if accent:
        colours |= _accents(parse(accent), lightest_surface=(own | colours)["raised"])
    return {name: "#" + bytes(round(c * 255) for c in rgb).hex() for name, rgb in colours.items()}


def _shades(theme: Mapping[str, Colour], background: Colour) -> dict[str, Colour]:
    hue, saturation, _ = colorsys.rgb_to_hsv(*background)

    def tinted(shade: Colour) -> Colour:
        strength = colorsys.rgb_to_hsv(*shade)[1] * saturation
        # Rounding must not make a surface lighter.
        margin = 0.96 if luminance(shade) <= luminance(theme["raised"]) else 1
        return _at_luminance(hue, strength, luminance(shade) * margin)

    shades = {name: tinted(shade) for name, shade in theme.items()}
    if luminance(background) <= luminance(theme["panel"]):
        shades["night"] = background
    return shades


def _accents(accent: Colour, lightest_surface: Colour) -> dict[str, Colour]:
    hue, saturation, _ = colorsys.rgb_to_hsv(*accent)
    least = _READABLE * (luminance(lightest_surface) + 0.05) - 0.05
    is_light = luminance(accent) >= least
    as_text = accent if is_light else _at_luminance(hue, saturation, least)
    return {
        "accent": as_text,
        "brand": accent,
        "on-brand": max(_BLACK, _WHITE, key=lambda ink: contrast(ink, accent)),
        "brand-edge": tuple(c * 0.55 for c in accent),
        # Or a dark button would be lost on its panel.
        "brand-rim": as_text,
    }


def _at_luminance(hue: float, saturation: float, wanted: float) -> Colour:
    def brightened(step: float) -> Colour:
        """From black at 0, through the full colour at 1, to white at 2."""
        return colorsys.hsv_to_rgb(hue, saturation * min(1, 2 - step), min(1, step))

    return brightened(_least(lambda step: luminance(brightened(step)) >= wanted, 0, 2))


def _least(holds: Callable[[float], bool], low: float, high: float) -> float:
    while high - low > 1e-4:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high
