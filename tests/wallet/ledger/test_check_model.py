from cardclash_wallet.ledger.check.model import (
    LAP_ACCOUNTS,
    LAP_ENTRIES,
    LAP_START,
    MAX_SUSPECTS,
    Candidates,
    Lap,
    Suspect,
    accounts_to_check,
    cleared,
    lap_after,
    newly_suspect,
    transfers_to_check,
)

TRANSFER, ACCOUNT = Suspect(7, None), Suspect(None, "house")


def test_a_run_checks_the_newest_the_laps_stretch_and_the_suspects():
    candidates = Candidates([99, 99], [1, 1, 2], ["player:ana"], last_transfer_id=99)
    assert transfers_to_check(candidates, [TRANSFER, ACCOUNT]) == {1, 2, 7, 99}
    assert accounts_to_check(candidates, [TRANSFER, ACCOUNT]) == {"house", "player:ana"}


def test_the_lap_goes_on_after_a_full_stretch_and_starts_again_after_a_short_one():
    transfers, accounts = [5] * LAP_ENTRIES, ["q"] * LAP_ACCOUNTS
    assert lap_after(Candidates([], transfers, accounts[1:], 9)) == Lap(5, LAP_START.account)
    assert lap_after(Candidates([], transfers[1:], accounts, 9)) == Lap(LAP_START.transfer_id, "q")


def test_a_suspect_stays_noted_until_it_is_sound():
    assert cleared({1: TRANSFER, 2: ACCOUNT, 3: ACCOUNT}, faulty=[TRANSFER]) == [2, 3]


def test_a_fault_is_noted_once():
    assert newly_suspect({1: TRANSFER}, faulty=[TRANSFER, ACCOUNT]) == {ACCOUNT}


def test_nothing_more_is_noted_behind_a_full_page_of_suspects():
    assert newly_suspect(dict.fromkeys(range(MAX_SUSPECTS), TRANSFER), faulty=[ACCOUNT]) == set()
