"""DGRec written as its paper reads, as an oracle: an LSTM runs for each neighbour of each example."""

import numpy as np
import torch
from torch import nn
from torch.nn.utils.rnn import pack_sequence


def plain_logits(network, batch):
    """Return what `network.logits(batch)` should, dropout aside. Neighbours form a padded tree an example."""
    settings, sessions = network.settings, network.sessions
    lstm = nn.LSTM(settings.dim, settings.dim)
    for name, parameter in network.lstm.named_parameters():
        setattr(lstm, f"{name}_l0", parameter)

    def last_states(sequences):
        packed = pack_sequence([torch.tensor(items) for items in sequences], enforce_sorted=False)
        return lstm(packed._replace(data=network.items.index_select(0, packed.data)))[1][0][0]

    pieces = np.split(batch.items, batch.lengths.cumsum()[:-1])
    piece = np.repeat(np.arange(len(pieces)), batch.lengths)
    prefixes = [items[: n + 1] for items in pieces for n in range(len(items))]
    visit = last_states(prefixes)

    levels, masks, nodes = [visit], [], piece
    for hop, width in zip(batch.hops, settings.widths, strict=True):
        slots = hop.starts[nodes, None] + np.arange(width)
        mask = slots < hop.starts[nodes + 1, None]
        nodes = slots[mask]
        latest = hop.sessions[nodes]
        parts = []
        if settings.short_term:
            whole = (sessions.items[sessions.starts[s] : sessions.starts[s + 1]] for s in latest)
            parts.append(last_states([items[-settings.window :] for items in whole]))
        if settings.long_term:
            parts.append(network.users[torch.tensor(sessions.users[latest])])
        levels.append(network.interest(torch.cat(parts, dim=1)).relu())
        masks.append(torch.tensor(mask))
    for layer in network.layers:
        levels = [layer(attend(*level)).relu() for level in zip(levels, levels[1:], masks, strict=False)]

    users = torch.tensor(batch.users[piece])
    parts = [visit] if settings.own_session else []
    parts += levels if batch.hops else []
    parts += [network.users[users] * (users >= 0)[:, None]] if settings.own_embedding else []
    scores = network.output(torch.cat(parts, dim=1)) @ network.items.T + network.item_bias
    logits = scores[:, batch.candidates] + torch.tensor(batch.stands_for).log()
    if settings.history:
        rows, columns, features = batch.habits
        habits = torch.zeros(len(pieces), len(batch.candidates), features.shape[1])
        habits[rows, columns] = torch.tensor(features)
        logits = logits + habits[piece] @ network.habit_weights
    if settings.repeat_bias:
        repeats = np.array([np.isin(batch.candidates, prefix) for prefix in prefixes])
        logits = logits + torch.tensor(repeats) * network.repeat_bias
    return logits


def attend(own, friends, mask):
    padded = torch.zeros(*mask.shape, own.shape[1]).masked_scatter(mask[..., None], friends)
    members = torch.cat([own[:, None], padded], dim=1)
    present = torch.cat([torch.ones(len(own), 1, dtype=torch.bool), mask], dim=1)
    attention = (members * own[:, None]).sum(dim=2).masked_fill(~present, -torch.inf).softmax(dim=1)
    return (attention[..., None] * members).sum(dim=1)
