from cardclash import Mode
from cardclash_matchmaker.formats import Format

FOR_TWO = Format.of(Mode.REVEALED.at_fee(100))
FOR_FOUR = Format.of(Mode.TWO_VS_TWO.at_fee(100))
