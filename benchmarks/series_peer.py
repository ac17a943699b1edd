"""A stock PyTorch script that does the work of `rosenblatt forecast`, for recurrent.py.

python series_peer.py DATA HORIZON HIDDEN STREAMS UPDATES

An LSTM is trained on four fifths and tested on the rest; a second one then forecasts. It has no
linear path and no validation.
"""

import sys

import pandas as pd
import torch
from torch import nn

WINDOW = 32


def trained(series, horizon, hidden, streams, updates):
    """A function from values to the forecasts made at each of them."""
    lstm, head = nn.LSTM(1, hidden), nn.Linear(hidden, horizon)
    weights = [*lstm.parameters(), *head.parameters()]
    optimiser = torch.optim.Adam(weights, 0.01, fused=True)
    mean, spread, state = series.mean(), series.std(), None
    examples = ((series - mean) / spread).unfold(0, 1 + horizon, 1)
    places = torch.arange(WINDOW)[:, None] + torch.arange(streams) * len(examples) // streams
    for update in range(updates):
        batch = examples[(places + update * WINDOW) % len(examples)]
        units, state = lstm(batch[..., :1], state)
        optimiser.zero_grad()
        nn.functional.l1_loss(head(units), batch[..., 1:]).backward()
        nn.utils.clip_grad_norm_(weights, 1)
        optimiser.step()
        state = tuple(part.detach() for part in state)
    return torch.no_grad()(lambda x: head(lstm((x[:, None] - mean) / spread)[0]) * spread + mean)


if __name__ == "__main__":
    horizon, *sizes = map(int, sys.argv[2:])
    torch.set_num_threads(1)  # at these sizes a second thread is no faster
    values = torch.tensor(pd.read_csv(sys.argv[1], parse_dates=["time"])["value"]).float()
    split = len(values) * 4 // 5
    tested = trained(values[:split], horizon, *sizes)(values[max(0, split - 256) : -horizon])
    actual = values[split:].unfold(0, horizon, 1)
    misses = (tested[-len(actual) :] - actual).abs()
    print(misses.mean(), misses.quantile(0.9, dim=0))
    print(trained(values, horizon, *sizes)(values[-256:])[-1])
