from cardclash_engine.refusals import Refusal


def test_each_refusal_has_a_message_of_its_own():
    assert len({refusal.message for refusal in Refusal}) == len(Refusal)
