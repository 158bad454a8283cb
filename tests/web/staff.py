"""A member of staff at the console."""

import json
import re
import uuid

from playwright.sync_api import expect

from cardclash_stack.directory import ADMIN_KEY, DataDirectory
from tests.web.wire import Player

PASSWORD = "correct horse battery"


def admin_key_of(stack):
    key = DataDirectory(stack.data_dir).secret(ADMIN_KEY)
    return Player(stack.web, session={"accessToken": key, "profile": {"player": {"id": ""}}})


def registered(stack, username, name=""):
    player = Player(stack.web)
    answer = player.call("Account.Register", username=username, password=PASSWORD, name=name)
    return Player(stack.web, session=answer["session"])


class Agent:
    """Has the methods of its `Visitor` too. A member of staff's username is its role."""

    def __init__(self, visitor, stack):
        self._visitor, self._admin = visitor, admin_key_of(stack)

    def __getattr__(self, name):
        return getattr(self._visitor, name)

    def log_in(self, username, at=""):
        self.go(at)
        self.page.get_by_label("Username").fill(username)
        self.page.get_by_label("Password").fill(PASSWORD)
        self.press("Log in")
        return self

    def go(self, at):
        self.page.goto(f"{self.url}/staff{at}")

    def find(self, query):
        self.follow("Players")
        self.page.get_by_role("searchbox").fill(query)
        self.press("Find")
        self.touch(self.page.locator(".rows a"))
        expect(self.part("Coins")).to_be_visible()

    def part(self, title):
        return self.page.get_by_role("region", name=title, exact=True)

    def is_offered(self, *actions):
        expect(self.page.locator(".actions .button")).to_have_text(list(actions))

    @property
    def dialog(self):
        return self.page.get_by_role("dialog")

    def begin(self, action, **fields):
        """Gives the reason that it typed, which no other action has."""
        self.press(action)
        reason = f"<b>Ticket</b> {uuid.uuid4().hex[:6]}"
        for label, value in {**fields, "Reason": reason}.items():
            self.dialog.get_by_label(re.compile(f"^{label}")).fill(value)
        return reason

    def confirm(self):
        self.touch(self.dialog.locator("[type=submit]"))

    def finish(self, told):
        expect(self.dialog.get_by_role("status")).to_contain_text(told)
        self.press("Close")

    def act(self, action, call, told, **fields):
        """The request, as the record of calls has it."""
        reason = self.begin(action, **fields)
        self.confirm()
        self.finish(told)
        return self.recorded(call, reason)

    def recorded(self, method, reason):
        calls = self._admin.call("Admin.ListAdminCalls", changesOnly=True)["calls"]
        [call] = [call for call in calls if reason in call["request"] and call["outcome"] == "OK"]
        assert call["method"] == method
        session = json.loads(self.page.evaluate("sessionStorage['cardclash-staff.session']"))
        assert call["caller"] == session["profile"]["player"]["id"]
        return json.loads(call["request"])
