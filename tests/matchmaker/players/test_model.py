from functools import reduce

from cardclash_matchmaker.players import model


def gone(reports_at_s, now_s):
    contact = reduce(model.heard, reports_at_s, model.Contact())
    return model.silence_means_gone(contact, now_s, grace_s=3)


def test_silence_means_gone_once_the_gateways_have_answered_for_the_whole_grace():
    assert not gone([0, 1, 2], now_s=2.5)
    assert gone([0, 1, 2, 3], now_s=3.5)


def test_nobody_is_gone_while_the_gateways_are_silent_too():
    assert not gone([], now_s=100)
    assert not gone([0, 1, 2, 3], now_s=6)


def test_after_an_outage_the_grace_begins_again():
    assert not gone([0, 1, 2, 3, 10, 11], now_s=12)
    assert gone([0, 1, 2, 3, 10, 11, 12, 13], now_s=13.5)
