"""Which servers are the user's own, and so cost nothing. Only the URL is read; no name is looked up."""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

# RFC 1918, RFC 6598 (which Tailscale uses) and RFC 4193.
_PRIVATE_NETWORKS = [
    ip_network(network)
    for network in ("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "fc00::/7")
]
# Endings that public DNS never serves: those reserved for private use, and those of Kubernetes and routers.
_PRIVATE_ENDINGS = (".localhost", ".local", ".internal", ".home.arpa", ".svc", ".lan")


def is_private(url: str) -> bool:
    host = (urlsplit(url).hostname or "").removesuffix(".")
    try:
        address = ip_address(host)
    except ValueError:
        # A name with no dot is `localhost`, or a service in Compose or Kubernetes.
        return "." not in host or host.endswith(_PRIVATE_ENDINGS)
    nearby = address.is_loopback or address.is_link_local or address.is_unspecified
    return nearby or any(address in network for network in _PRIVATE_NETWORKS)
