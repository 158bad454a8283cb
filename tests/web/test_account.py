"""A player looks after its own account, on a phone."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.support.operator import operator_of
from tests.support.players import Crowd

PASSWORD, NEW_PASSWORD, THIRD_PASSWORD = "correct horse", "battery staple", "a third one"


def fill(visitor, **values):
    for label, value in values.items():
        visitor.page.get_by_label(label.replace("_", " ")).last.fill(value)


def reset_code(stack, username):
    async def issue():
        async with Crowd(stack) as crowd:
            support = operator_of(crowd)
            [account] = (await support.FindPlayers(query=username)).players
            return (await support.IssueResetCode(player_id=account.id, reason="a test")).code

    with ThreadPoolExecutor() as thread:
        return thread.submit(asyncio.run, issue()).result()


def test_an_account_from_registering_to_deleting(stack, visit):
    phone = visit(phone=True).arrive()
    phone.follow("Your account")
    fill(phone, The_name="Wren", Username="wren7", Password=PASSWORD)
    phone.press("Keep my account")
    phone.sees("You are logged in as")

    phone.press("Change name")
    fill(phone, The_name="Support")
    phone.press("Save")
    phone.sees("That name looks like one of the staff")
    phone.inspect("rename")
    fill(phone, The_name="<b>Wren</b>")
    phone.press("Save")
    expect(phone.page.locator(".host")).to_contain_text("<b>Wren</b>")

    laptop = visit()
    laptop.page.goto(stack.web)
    laptop.press("I have an account")
    laptop.press("Forgot your password?")
    fill(laptop, Your_username="wren7", Reset_code=reset_code(stack, "wren7"))
    fill(laptop, New_password=NEW_PASSWORD)
    laptop.inspect("reset-password")
    laptop.press("Set password")
    laptop.follow("Your account")
    phone.sees("Your log-in has expired")

    phone.press("I have an account")
    fill(phone, Username="wren7", Password=NEW_PASSWORD)
    phone.press("Log in")
    phone.sees("Where you are logged in")
    expect(phone.page.locator(".rows > li")).to_have_count(2)
    phone.inspect("account")
    phone.page.get_by_role("button", name="End the log-in of Chrome").tap()
    expect(phone.page.locator(".rows > li")).to_have_count(1)
    laptop.sees("Your log-in has expired")

    phone.press("Change password")
    fill(phone, Current_password=PASSWORD, New_password=THIRD_PASSWORD)
    phone.press("Save")
    phone.sees("That is not this account")
    fill(phone, Current_password=NEW_PASSWORD)
    phone.press("Save")
    phone.sees("Your password is changed")

    with phone.page.expect_download() as saved:
        phone.press("Download my data")
    lines = list(map(json.loads, saved.value.path().read_text().splitlines()))
    assert (lines[1]["name"], lines[-1]) == ("<b>Wren</b>", {"record": "end"})

    phone.press("Delete my account")
    phone.sees("You lose your 10,000 coins")
    fill(phone, Password=THIRD_PASSWORD)
    phone.page.get_by_label("I understand").check()
    phone.inspect("delete-account")
    phone.press("Delete for good")
    phone.sees("This account has been deleted")
    assert lines[0]["player_id"] not in phone.page.evaluate("JSON.stringify(localStorage)")
