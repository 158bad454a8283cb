from hypothesis import given
from hypothesis import strategies as st

from cardclash_wallet.ledger.model import MINT, Entry, TransferKind, as_of, transfer
from tests.wallet.books import ANA, BO, HOUSE, TODAY, TOMORROW, account, books_of, moved, seeded

AMOUNTS = st.dictionaries(st.sampled_from([ANA, BO, HOUSE]), st.integers(-99, 99), min_size=1)


def test_a_matchs_transfer_has_its_pot_on_the_other_side():
    books = books_of(account(ANA), account(BO))
    [fees] = transfer(books, TransferKind.FEE, {ANA: -100, BO: -100}, "m").transfers
    assert fees.entries == (Entry(ANA, -100, 900), Entry(BO, -100, 900), Entry("pot:m", 200, None))


def test_any_other_transfer_has_the_mint_on_the_other_side():
    [grant] = transfer(books_of(account()), TransferKind.GRANT, {ANA: 500}).transfers
    assert moved(grant) == {ANA: 500, MINT: -500}


def test_a_transfer_leaves_the_books_that_it_was_given_alone():
    books = books_of(account())
    transfer(books, TransferKind.GRANT, {ANA: 500})
    assert books == books_of(account())


@seeded
@given(st.lists(st.tuples(AMOUNTS, st.sampled_from([None, "m"]))))
def test_every_transfer_sums_to_zero_and_every_balance_follows_from_the_entries(moves):
    books = books_of(account(ANA), account(BO), account(HOUSE))
    running = dict.fromkeys(books.accounts, 1000)
    for amounts, match_id in moves:
        books = transfer(books, TransferKind.ADJUSTMENT, amounts, match_id)
    assert len(books.transfers) == len(moves)
    for made in books.transfers:
        assert sum(entry.amount for entry in made.entries) == 0
        for entry in made.entries:
            if entry.account in running:
                running[entry.account] += entry.amount
            assert entry.balance == running.get(entry.account)
    assert running == {name: held.balance for name, held in books.accounts.items()}


def test_a_new_day_clears_the_daily_totals_and_brings_in_the_later_loss_limit():
    before = account(in_pots=100, lost=300, won_from_house=50, loss_limit=300, later_loss_limit=900)
    after = account(in_pots=100, day=TOMORROW, loss_limit=900, later_loss_limit=900)
    assert as_of(before, TOMORROW) == after


def test_the_daily_totals_last_all_day():
    played = account(lost=300, won_from_house=50, loss_limit=300)
    assert as_of(played, TODAY) == played


def test_a_transaction_from_before_midnight_does_not_turn_the_day_back():
    played = account(day=TOMORROW, lost=300)
    assert as_of(played, TODAY) == played
