"""Which addresses `web_fetch` may connect to. Nothing here touches the network."""

from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

NAT64 = IPv6Network("64:ff9b::/96")
GLOBAL_UNICAST = IPv6Network("2000::/3")
# Not on the public internet, though some versions of Python say so. The last is Azure's host agent.
NOT_PUBLIC = [IPv4Network(block) for block in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")]


def is_public(text: str) -> bool:
    """False too for anything that is not plainly an address, such as `0x7f.1`."""
    address = _parse(text)
    if isinstance(address, IPv6Address):
        return address in GLOBAL_UNICAST and address.is_global
    if address is None or any(address in block for block in NOT_PUBLIC):
        return False
    return address.is_global and not address.is_multicast


@dataclass(frozen=True)
class AddressPolicy:
    """Public addresses, and the private ones that the user allows."""

    everything: bool = False
    hosts: frozenset[str] = frozenset()
    networks: tuple[IPv4Network | IPv6Network, ...] = ()

    @classmethod
    def parse(cls, setting: bool | str | list[str]) -> "AddressPolicy":
        """Reads yes or no, or a list of host names, addresses and networks."""
        if isinstance(setting, bool):
            return cls(everything=setting)
        hosts, networks = set(), []
        for entry in setting.replace(",", " ").split() if isinstance(setting, str) else setting:
            try:
                networks.append(ip_network(entry, strict=False))
            except ValueError:
                if any(mark in entry for mark in "/:*"):
                    raise ValueError(f"'{entry}' is not a host name, an address or a network") from None
                hosts.add(entry.lower().rstrip("."))
        return cls(hosts=frozenset(hosts), networks=tuple(networks))

    def allows_host(self, host: str) -> bool:
        return self.everything or host.lower().rstrip(".") in self.hosts

    def allows(self, host: str, address: str) -> bool:
        """Whether `host` may be reached at `address`."""
        if self.allows_host(host) or is_public(address):
            return True
        parsed = _parse(address)
        return parsed is not None and any(parsed in network for network in self.networks)


def _parse(text: str) -> IPv4Address | IPv6Address | None:
    """An IPv6 address that only wraps an IPv4 one counts as that one."""
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv4Address):
        return address
    if address in NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address
