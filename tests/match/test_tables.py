from cardclash_match.tables import metadata
from tests.support.stack import Servers
from tests.support.tables import differences


def test_the_tables_are_what_the_migrations_build():
    with Servers() as servers:
        assert differences(servers, metadata) == []
