import pytest

from cardclash_matchmaker.fees import model


def test_an_operators_fees_replace_the_settings_and_free_play_stays():
    offer = model.in_force([100, 500], [250, 50])
    assert offer == model.Offer((50, 250), set_by_operator=True)
    assert [fee for fee in (0, 50, 100, 250, 500) if offer.has(fee)] == [0, 50, 250]
    assert model.in_force([500, 100, 100], None) == model.Offer((100, 500), set_by_operator=False)


@pytest.mark.parametrize(
    ("fees", "use_setting", "cause"),
    [
        ([], False, "either"),
        ([100], True, "either"),
        ([0, 100], False, "each fee must be 1 to"),
        ([10**9 + 1], False, "each fee must be 1 to"),
        ([5, 7, 5], False, "5 is given twice"),
        (range(1, 14), False, "at most 12"),
    ],
)
def test_a_list_that_cannot_be_offered_is_refused_with_its_cause(fees, use_setting, cause):
    assert cause in str(model.change_refusal(fees, use_setting))


def test_the_largest_list_can_be_set():
    assert model.change_refusal([*range(1, 12), 10**9], False) is None
