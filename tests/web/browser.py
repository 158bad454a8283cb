"""Chromium, and a visitor who uses the page as a person does.

With SCREENSHOTS=DIRECTORY, each screen that a test inspects is saved there at both widths.
"""

import json
import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import expect

from tests.web.wire import PATIENCE_S, Player

ROOT = Path(__file__).parents[2]
AXE = ROOT / "clients/web/node_modules/axe-core/axe.min.js"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
PHONE = {"width": 390, "height": 844}
DESKTOP = {"width": 1280, "height": 800}

# Colours are judged as they are once an animation is over.
_AUDIT = """async () => {
    for (const animation of document.getAnimations())
        if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    const problems = violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}`));
    const { scrollWidth, clientWidth } = document.documentElement;
    return scrollWidth > clientWidth ? [...problems, "the page scrolls sideways"] : problems;
}"""

# The page ignores a tap on what has only just appeared. So that tests need not wait, each tap is
# dated as if the visitor had looked for a minute first, unless `window.tapTime` dates it otherwise.
_DATE_TAPS = """
    const stamp = Object.getOwnPropertyDescriptor(Event.prototype, "timeStamp").get;
    Object.defineProperty(PointerEvent.prototype, "timeStamp", {
        get() { return window.tapTime ?? stamp.call(this) + 60_000; },
    });
"""

expect.set_options(timeout=PATIENCE_S * 1000)


def never_runs_out(file, constant):
    """A script that stops one of the page's timers, which a slow machine could not beat."""
    source = (ROOT / "clients/web/src" / file).read_text()
    ms = re.search(rf"{constant} = ([\d_]+);", source)[1]
    return f"""{{
        const later = setTimeout;
        window.setTimeout = (act, ms) => later(act, ms === {ms} ? 3_600_000 : ms);
    }}"""


# Or it would go on over Watch.
WAITS_FOR_ITS_SOCKET = never_runs_out("api/stream.ts", "FIRST_OPEN_MS")


def launch(playwright):
    programs = map(shutil.which, BROWSERS)
    program = next(filter(None, programs), None)
    assert program, "Chromium is missing: run scripts/install-programs chromium"
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


class Visitor:
    def __init__(self, browser, url, *, phone=False, motion="reduce", looks_first=True):
        self.url, self.phone = url, phone
        self.context = browser.new_context(
            base_url=url,
            ignore_https_errors=True,  # a test makes its own certificates
            viewport=PHONE if phone else DESKTOP,
            has_touch=phone,
            is_mobile=phone,
            reduced_motion=motion,
        )
        self.context.set_default_timeout(PATIENCE_S * 1000)
        if looks_first:
            self.context.add_init_script(_DATE_TAPS)
        self.page = self.context.new_page()
        self.errors = []
        self.other_hosts = []
        # Chromium itself logs each request that a broken network fails.
        self.network_may_fail = False
        self.page.on("console", self._on_console)
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("request", self._on_request)

    def _on_console(self, message):
        failed = "net::ERR_" in message.text or "WebSocket connection to" in message.text
        excused = self.network_may_fail and failed
        if message.type == "error" and not excused:
            self.errors.append(message.text)

    def _on_request(self, request):
        if not request.url.startswith((self.url, *self.other_hosts)):
            self.errors.append(f"asked another host for {request.url}")

    def arrive(self, name="", at="/"):
        self.page.goto(at)
        self.page.get_by_label("Your name").fill(name)
        self.press("Play now")
        expect(self.page.locator(".purse .coins")).to_be_visible()
        return self

    def api(self):
        """The same log-in, outside the browser."""
        session = self.page.evaluate("localStorage['cardclash.session']")
        return Player(self.url, session=json.loads(session))

    def button(self, name):
        return self.page.get_by_role("button", name=re.compile(f"^{re.escape(name)}")).last

    def touch(self, target):
        # What is loading moves the controls below it, even between a finger's touch and its click.
        target = target.locator("xpath=self::*[not(//p[@class='loading'])]")
        target.tap() if self.phone else target.click()

    def middle_of(self, target):
        target.scroll_into_view_if_needed()
        box = target.bounding_box()
        return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2

    def touch_at(self, x, y):
        self.page.touchscreen.tap(x, y) if self.phone else self.page.mouse.click(x, y)

    @contextmanager
    def in_haste(self):
        """The block's taps come a tenth of a second from now, however slow the machine is."""
        self.page.evaluate("window.tapTime = performance.now() + 100")
        yield
        self.page.evaluate("delete window.tapTime")

    def double_tap(self, target, between=lambda: None):
        """`between` waits for what the first tap does."""
        place = self.middle_of(target)
        now_ms = self.page.evaluate("performance.now()")
        self.touch_at(*place)
        between()
        self.page.evaluate("ms => { window.tapTime = ms }", now_ms + 100)
        self.touch_at(*place)
        self.page.evaluate("delete window.tapTime")

    def press(self, name):
        self.touch(self.button(name))

    def follow(self, name):
        self.touch(self.page.get_by_role("link", name=name).first)

    def choose(self, name):
        self.touch(self.page.get_by_role("radio", name=name).first)

    def tab_to(self, target):
        expect(target).to_be_enabled()
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab never reaches {target}")

    def sees(self, text):
        expect(self.page.get_by_text(text).first).to_be_visible()

    def is_on(self, heading):
        expect(self.page.get_by_role("heading", level=1)).to_have_text(heading)

    def has_coins(self, amount):
        expect(self.page.locator(".purse")).to_have_text(f"{amount:,} coins")

    @property
    def hand(self):
        return self.page.get_by_role("group", name="Your hand").get_by_role("button")

    def may_play(self, turn):
        """Waits for that clash or turn to open, or else for the result."""
        heading = self.page.get_by_role("heading", name=re.compile(rf"^(Clash|Turn) {turn}\b"))
        clock = self.page.get_by_role("timer", name="seconds left")
        is_open = self.page.locator(".table").filter(has=heading).filter(has=clock)
        expect(is_open.or_(self.page.locator(".result"))).to_be_visible()
        return not self.page.locator(".result").count()

    def check_match(self):
        self.press("Check this match")
        findings = self.page.locator(".findings.deal li")
        expect(findings).to_have_count(4)
        return findings.evaluate_all("all => all.map(li => li.className)")

    def inspect(self, screen):
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text() + ";0")
        problems = self.page.evaluate(_AUDIT)
        assert not problems, f"{screen}: {problems}"
        if directory := os.environ.get("SCREENSHOTS"):
            own = self.page.viewport_size
            for size in (PHONE, DESKTOP):
                self.page.set_viewport_size(size)
                if len(self.page.frames) > 1:  # one from another site is resized a moment later
                    self.page.wait_for_timeout(1500)
                self.page.screenshot(path=f"{directory}/{screen}-{size['width']}.png")
            self.page.set_viewport_size(own)
