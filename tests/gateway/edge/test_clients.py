import ipaddress

import pytest

from cardclash_gateway.edge.clients import Addresses


@pytest.mark.parametrize(
    ("peer", "forwarded_for", "counted_as"),
    [
        ("203.0.113.7", "198.51.100.1", "203.0.113.7"),
        ("10.0.0.1", "198.51.100.1, 203.0.113.7", "203.0.113.7"),
        ("10.0.0.1", "203.0.113.7, 10.0.0.2", "203.0.113.7"),
        ("10.0.0.1", "192.0.2.1, 203.0.113.7", "203.0.113.7"),
        ("10.0.0.1", "203.0.113.7:51234, 10.0.0.2:443", "203.0.113.7"),
        ("10.0.0.1", "[2001:db8::7]:51234", "2001:db8::/64"),
        ("10.0.0.1", "[2001:db8::7]", "2001:db8::/64"),
        ("10.0.0.1", "[]", "10.0.0.1"),
        ("10.0.0.1", "nonsense", "10.0.0.1"),
        ("::ffff:203.0.113.7", "", "203.0.113.7"),
        ("2001:db8::7", "", "2001:db8::/64"),
        ("192.0.2.1", "", None),
    ],
)
def test_only_a_trusted_proxy_can_name_the_client(peer, forwarded_for, counted_as):
    proxies, unlimited = ipaddress.ip_network("10.0.0.0/8"), ipaddress.ip_network("192.0.2.0/24")
    assert Addresses([proxies], [unlimited]).of(peer, forwarded_for) == counted_as
