from tests.support.stack import Servers


def test_a_sign_in_key_is_found_by_its_own_index_after_a_day_without_any():
    with Servers() as servers:
        servers.admin_sql(
            "INSERT INTO gateway.accounts (id, name) "
            "SELECT gen_random_uuid(), 'Guest' FROM generate_series(1, 20000)"
        )
        servers.admin_sql("ANALYZE gateway.accounts")
        plan = servers.admin_sql("EXPLAIN SELECT * FROM gateway.accounts WHERE sign_in_key = 'key'")
    assert "accounts_sign_in_key_key" in plan[0][0]
