from cardclash_gateway.tables import metadata
from tests.support.tables import differences


def test_the_tables_are_those_that_the_migrations_build(servers):
    assert differences(servers, metadata) == []
