from cardclash_matchmaker.tables import metadata
from tests.support.tables import differences


def test_the_tables_are_as_the_migrations_build_them(servers):
    assert differences(servers, metadata) == []
