"""Which fees can be played for, and which lists an operator may set."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cardclash_runtime.errors import ApiError, invalid
from cardclash_runtime.numbers import MAX_FEE

MAX_FEES = 12


@dataclass(frozen=True)
class Offer:
    fees: tuple[int, ...]  # lowest first
    set_by_operator: bool

    def has(self, fee: int) -> bool:
        """Free play is never withdrawn."""
        return fee == 0 or fee in self.fees


def in_force(setting: Iterable[int], operators: Sequence[int] | None) -> Offer:
    return Offer(tuple(sorted(set(operators or setting))), set_by_operator=bool(operators))


def fee_refusal(offer: Offer, fee: int, may_be_free: bool) -> ApiError | None:
    offered = [0, *offer.fees] if may_be_free else [*offer.fees]
    if fee not in offered:
        return ApiError("INVALID_FEE", f"format.fee must be one of {offered}")
    return None


def change_refusal(fees: Sequence[int], use_setting: bool) -> ApiError | None:
    if bool(fees) == use_setting:
        return invalid("give either fees or use_setting")
    if len(fees) > MAX_FEES:
        return invalid(f"at most {MAX_FEES} fees can be on offer")
    if not all(1 <= fee <= MAX_FEE for fee in fees):
        return invalid(f"each fee must be 1 to {MAX_FEE:,}")
    if repeated := [fee for fee in fees if fees.count(fee) > 1]:
        return invalid(f"the fee {repeated[0]:,} is given twice")
    return None
