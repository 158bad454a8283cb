import pytest

from cardclash_wallet.tables import metadata
from tests.support.tables import differences


# SQLAlchemy warns of its own reflection of a NOT VALID check.
@pytest.mark.filterwarnings("ignore:Can't validate argument 'dialect_options'")
def test_the_tables_are_as_the_migrations_build_them(servers):
    assert differences(servers, metadata) == []
