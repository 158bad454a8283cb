import pytest

from cardclash_engine.table.commands import Connect, Disconnect
from cardclash_link.subscribers import Subscribers


def ann_on(*gateways):
    subscribers = Subscribers({"bob": 0, "ann": 1})
    for gateway_id in gateways:
        assert subscribers.add("ann", gateway_id) == Connect(1)
    return subscribers


@pytest.mark.parametrize("cut_off", [False, True])
def test_a_player_is_absent_once_its_last_gateway_is_gone(cut_off):
    assert ann_on("g", "g").remove("ann", "g", cut_off) == (Disconnect(1, cut_off),)


def test_closing_one_of_two_streams_changes_nothing_at_the_table():
    assert ann_on("g", "h").remove("ann", "g", cut_off=False) == ()


def test_a_player_who_is_back_before_being_cut_off_still_gets_the_turn_afresh():
    assert ann_on("g", "h").remove("ann", "g", cut_off=True) == (Disconnect(1, True), Connect(1))


def test_a_gateway_cannot_cut_off_a_player_whom_it_does_not_hold():
    assert ann_on("g").remove("ann", "h", cut_off=True) == ()
