"""The guard is a pure function of text. No test here looks a name up or opens a connection."""

import httpx2
import pytest

from earnest import ToolError, UsageError
from earnest.tools._web.guard import Guard

PUBLIC = ["93.184.216.34", "172.32.0.1", "2606:2800:220:1::1", "::ffff:93.184.216.34", "64:ff9b::5db8:d822"]
PRIVATE = [
    *("0.0.0.0", "127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.1.1"),
    *("192.0.0.100", "198.18.0.1", "224.0.0.1", "255.255.255.255", "168.63.129.16"),
    *("::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1", "2001::1", "64:ff9b:1::1"),
    *("::10.0.0.1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::"),
]


def passes(check, *arguments):
    try:
        check(*arguments)
    except ToolError:
        return False
    return True


@pytest.mark.parametrize("address", PUBLIC + PRIVATE)
def test_only_public_addresses_pass_unless_private_ones_are_allowed(address):
    assert passes(Guard(None, False).check_addresses, "host", [address]) == (address in PUBLIC)
    assert passes(Guard(None, True).check_addresses, "host", [address])


def test_one_private_address_among_public_ones_refuses_the_host():
    with pytest.raises(ToolError, match="host has a private address"):
        Guard(None, False).check_addresses("host", [*PUBLIC, "10.0.0.1"])


def test_allowing_one_private_network_leaves_the_others_closed():
    check = Guard(None, ["10.1.0.0/16"]).check_addresses
    assert [address for address in PRIVATE if passes(check, "host", [address])] == ["10.1.2.3"]


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://example.com/a", True),
        ("http://Docs.EXAMPLE.com.:8080/", True),
        ("https://xn--bcher-kva.example/", True),
        ("https://notexample.com/", False),
        ("https://example.com.other.example/", False),
        ("https://example.com@other.example/", False),
        ("https://other.example/example.com", False),
        ("ftp://example.com/", False),
        ("https://example.com:70000/", False),
    ],
)
def test_an_allowed_host_covers_its_subdomains_and_nothing_else(url, allowed):
    assert passes(Guard(["Example.com", "bücher.example"], False).check_url, httpx2.URL(url)) == allowed


def test_an_empty_allow_list_allows_nothing():
    assert not passes(Guard([], False).check_url, httpx2.URL("https://example.com"))


@pytest.mark.parametrize("entry", ["https://example.com", "example.com/docs", "example.com:80", "*", ""])
def test_an_allow_list_takes_bare_hosts_only(entry):
    with pytest.raises(UsageError, match="bare host"):
        Guard([entry], False)
