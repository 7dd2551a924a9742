"""The tokens and network names that this release knows. Add new ones here: no replay reads them."""

import re

from policy_service.rules.tokens import TOKENS, V1_NETWORKS

BUILT_IN = dict(TOKENS)
NETWORK_NAMES = dict(V1_NETWORKS)
"""What an owner may write in place of a CAIP-2 network."""

_CAIP2 = re.compile(r"[-a-z0-9]{3,8}:[-_a-zA-Z0-9]{1,32}")


def normal_network(name: str) -> str:
    network = NETWORK_NAMES.get(name, name)
    if not _CAIP2.fullmatch(network) or re.match(r"eip155:(?![1-9][0-9]*$)", network):
        raise ValueError("must be a CAIP-2 network such as eip155:8453, or a name such as base")
    return network
