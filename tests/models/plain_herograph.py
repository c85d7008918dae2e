"""HeroGRAPH as the paper writes it, with a tree of neighbours for each example. An oracle and a yardstick."""

import torch
from torch.nn.functional import dropout, embedding


def plain_layer(layer, own, keys):
    """Return G for `own`, (..., dim), whose neighbours are `keys`, (..., neighbours, dim)."""
    own, keys = (dropout(part, layer.dropout, layer.training) for part in (own, keys))
    values = layer.value(keys)
    if (attention := layer.attention) is None:
        pooled = values.amax(dim=-2)
    else:
        query, projected = own, attention.key(keys)
        for remaining in reversed(range(attention.rounds)):
            logits = torch.tanh(attention.query(query).unsqueeze(-2) + projected) @ attention.vote
            weights = logits.softmax(dim=-1).unsqueeze(-1)
            if remaining:
                query = (query + (weights * keys).sum(dim=-2)) @ attention.recur.T
        pooled = (weights * values).sum(dim=-2)
    matrix = torch.cat([layer.own.weight, layer.pooled.weight], dim=1)
    return torch.relu(torch.cat([own, pooled], dim=-1) @ matrix.T + layer.own.bias)


def plain_tree(network, roots, far, near):
    """Return G for `roots`. `near` and `far` hold each node's neighbours for the second and first layer."""
    first, second = network.layers

    def hidden(nodes):
        return plain_layer(first, embedding(nodes, network.table), embedding(far[nodes], network.table))

    return plain_layer(second, hidden(roots), hidden(near[roots]))
