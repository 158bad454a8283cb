"""Signing in at a real OpenID provider, and the ways in that the page offers."""

import json
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.support.provider import Provider
from tests.support.services import extra_gateway
from tests.support.stack import Stack
from tests.web.conftest import PATIENT
from tests.web.wire import fetch, path_of, until

SIGN_IN = "Sign in with Arcade"
PREFIX = "/games/cards"


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def stack(provider):
    with Stack(PATIENT | provider.settings | {"oidc_name": "Arcade"}) as stack:
        wait_for_discovery(stack.web)
        yield stack
        assert "Traceback" not in stack.log("gateway")


def wait_for_discovery(url):
    ask = "POST", path_of("Account.GetServerConfig"), "{}", {"content-type": "application/json"}
    until(lambda: "tokenEndpoint" in json.loads(fetch(url, *ask).body)["signIn"]["provider"])


@pytest.fixture
def visit(visit, provider):
    def visit_both(url=None, **device):
        visitor = visit(url, **device)
        visitor.other_hosts.append(provider.issuer)
        return visitor

    return visit_both


def sign_in(visitor, name, button="Sign in"):
    visitor.press(SIGN_IN)
    visitor.is_on("Example provider")
    visitor.page.get_by_label("Name").fill(name)
    visitor.press(button)


def as_guest(visitor):
    visitor.press("Play now")
    visitor.follow("Your account")
    return visitor.api().id


def offered(visitor):
    return visitor.page.get_by_role("button")


def test_a_user_signs_in_under_a_prefix_where_nothing_else_is_offered(stack, provider, visit):
    only = {"allow_guests": False, "allow_passwords": False}
    with extra_gateway(stack, public_url=f"https://portal.example{PREFIX}", **only) as gateway:
        wait_for_discovery(gateway.web)
        visitor = visit(gateway.web, phone=True)
        policy = visitor.page.goto(f"{PREFIX}/friends").headers["content-security-policy"]
        assert f"; connect-src 'self' {provider.issuer}/token; " in policy
        assert policy.count(provider.issuer) == 1
        expect(offered(visitor)).to_have_text([SIGN_IN])

        sign_in(visitor, "<b>Ada</b>")
        visitor.is_on("Friends")
        visitor.has_coins(10_000)
        assert visitor.page.url == f"{gateway.web}{PREFIX}/friends"
        expect(visitor.page.get_by_text("username")).to_have_count(0)
        visitor.follow("Your account")
        visitor.sees("<b>Ada</b>")
        own = ["Change name", "Download my data", "Delete my account", "Log out"]
        expect(offered(visitor)).to_have_text(own)

        # The provider still knows Ada, and must ask all the same.
        visitor.press("Log out")
        visitor.press(SIGN_IN)
        visitor.is_on("Example provider")
        visitor.context.close()


def test_a_guest_keeps_its_account_and_chooses_if_the_user_has_one_already(visit):
    visitor = visit()
    visitor.page.goto("/")
    expect(offered(visitor)).to_have_text([SIGN_IN, "Play now", "I have a password"])
    visitor.inspect("sign-in-all")
    first_id = as_guest(visitor)
    visitor.sees("To keep your coins on any device, sign in, or add a username and password.")
    sign_in(visitor, "Beatrice")
    visitor.sees("kept with the account that you signed in with")
    assert visitor.api().id == first_id

    visitor.press("Log out")
    second_id = as_guest(visitor)
    sign_in(visitor, "Beatrice")
    visitor.is_on("You already have an account")
    visitor.inspect("sign-in-two-accounts")
    visitor.press("Stay a guest")
    visitor.sees("You are a guest")
    assert visitor.api().id == second_id

    sign_in(visitor, "Beatrice")
    visitor.press("Switch")
    visitor.sees("kept with the account that you signed in with")
    assert visitor.api().id == first_id


def test_an_answer_that_this_tab_did_not_ask_for_signs_nobody_in(provider, visit):
    visitor = visit()
    visitor.page.goto("/")

    def is_refused(words):
        visitor.sees(words)
        assert "?" not in visitor.page.url
        visitor.press("Go back")

    sign_in(visitor, "", button="Cancel")
    visitor.is_on("That didn’t sign you in")
    visitor.inspect("sign-in-refused")
    is_refused("The sign-in was cancelled at Arcade.")

    def sets_out():
        with visitor.page.expect_request(f"{provider.issuer}/auth?*") as asked:
            visitor.press(SIGN_IN)
        visitor.is_on("Example provider")
        return {name: value for name, [value] in parse_qs(urlsplit(asked.value.url).query).items()}

    sets_out()
    visitor.page.goto("/signed-in?code=any&state=another")
    is_refused("didn’t start in this tab")

    visitor.page.goto(f"/signed-in?code=any&state={sets_out()['state']}&iss=another")
    is_refused("This answer didn’t come from Arcade.")

    visitor.page.goto(f"{provider.issuer}/auth?{urlencode(sets_out() | {'nonce': 'another'})}")
    visitor.page.get_by_label("Name").fill("Eve")
    visitor.press("Sign in")
    is_refused("Arcade answered another sign-in than this one.")
    expect(visitor.button("Play now")).to_be_visible()


def test_without_guests_an_account_begins_with_a_password(stack, visit):
    with extra_gateway(stack, allow_guests=False, oidc_issuer="", oidc_client_id="") as gateway:
        visitor = visit(gateway.web)
        policy = visitor.page.goto("/").headers["content-security-policy"]
        assert "; connect-src 'self'; " in policy
        ways = ["Log in", "Forgot your password?", "Create an account"]
        expect(offered(visitor)).to_have_text(ways)
        visitor.press("Create an account")
        visitor.page.get_by_label("Username").fill("cyd")
        visitor.page.get_by_label("Password (8").fill("correct horse")
        visitor.press("Create my account")
        visitor.has_coins(10_000)
        visitor.context.close()
