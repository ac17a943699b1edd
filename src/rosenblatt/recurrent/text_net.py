"""The character model on PyTorch, and its training task."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from rosenblatt.core.rows import Array
from rosenblatt.recurrent.alphabet import table_rows
from rosenblatt.recurrent.network import Net
from rosenblatt.recurrent.plan import Plan
from rosenblatt.recurrent.text_design import TextShape, dropout_after
from rosenblatt.recurrent.text_streams import TextStreams
from rosenblatt.recurrent.torch_descent import TorchDescent

_SCORES_AT_ONCE = 1 << 19
_OPENING = 256


class TextNet(Net):
    """Reads the sum of the embeddings of the last 1, 2, ... `context` characters.

    The runs supply spelling from the first updates on, which leaves the recurrent layers free
    for what lies further back. `opening_state` is the state in which a new text starts.
    """

    opening_state: Tensor

    def __init__(self, shape: TextShape) -> None:
        super().__init__(shape.stack, shape.characters)
        self.shape = shape
        table = torch.zeros(shape.weights()["embedding"])
        table[: shape.characters].normal_()
        self.embedding = nn.Parameter(table)
        self.register_buffer("opening_state", self.blank_state(1))

    def read(
        self,
        text: Array,
        positions: Array,
        state: Tensor,
        kept_rows: Tensor | None = None,
        kept_units: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Scores for the character after each position, (steps * streams, characters)."""
        shape = self.shape
        rows = table_rows(text, positions, shape.context, shape.characters, shape.runs)
        bags = self.tensor(rows.reshape(-1, shape.context))
        inputs = functional.embedding_bag(
            bags, self.embedding, mode="sum", per_sample_weights=kept_rows
        )
        scores, state = self(inputs.view(*positions.shape, -1), state, kept_units)
        return scores.flatten(0, 1), state

    def surprise(self, scores: Tensor, following: Array) -> Tensor:
        """The total, in nats. Characters outside the alphabet are left out."""
        targets = self.tensor(following.astype(np.int64).reshape(-1))
        unknown = self.shape.characters
        return functional.cross_entropy(scores, targets, ignore_index=unknown, reduction="sum")

    def mean_surprise(self, text: Array) -> float:
        """Over all but the first `context` characters, from a blank state."""
        shape, total, scored = self.shape, 0.0, 0
        cut = TextStreams(text, shape.context, shape.characters)
        state, widest = self.blank_state(cut.count), max(shape.characters, shape.stack.units)
        for positions, following in cut.parts(max(1, _SCORES_AT_ONCE // (cut.count * widest))):
            scores, state = self.read(text, positions, state)
            total += float(self.surprise(scores, following))
            scored += int(np.count_nonzero(following != shape.characters))
        return total / max(1, scored)


class TextTask:
    """Predict each character from those before it. The end of the text is held out."""

    def __init__(self, net: TextNet, text: Array, held_out: int, opening_end: int) -> None:
        """New texts start as if they followed `text[:opening_end]`."""
        self.net, self.text, self.held_out = net, text, held_out
        self.length = len(text) - held_out - 1
        self._opening = np.arange(max(0, opening_end - _OPENING), opening_end - 1)[:, np.newaxis]

    def start_from_frequencies(self) -> None:
        sample = self.text[: self.length : 1 + self.length // 1_000_000]
        counts = np.bincount(sample, minlength=self.net.shape.characters) + 1
        self.net.head.bias.data.copy_(torch.from_numpy(np.log(counts / counts.sum())))

    def start(self, plan: Plan) -> TorchDescent:
        return TorchDescent(self.net, partial(self._loss, plan.seed), plan)

    def _loss(self, seed: int, positions: Array, state: Tensor, step: int) -> tuple[Tensor, Tensor]:
        shape, random = self.net.shape, np.random.default_rng([seed, step])
        of_runs, of_units = dropout_after(step * positions.size / self.length)
        rows = _dropout((positions.size, shape.context), of_runs, random)
        rows[:, 0] = 1  # the character itself is always there
        units = _dropout((positions.shape[1], shape.stack.units), of_units, random)
        masks = self.net.tensor(rows), self.net.tensor(units)
        scores, state = self.net.read(self.text, positions, state, *masks)
        return self.net.surprise(scores, self.text[positions + 1]) / positions.size, state

    @torch.no_grad()
    def validation_loss(self) -> float:
        """This also brings the opening state up to date, so that the best weights have theirs."""
        net = self.net
        net.opening_state.copy_(net.read(self.text, self._opening, net.blank_state(1))[1])
        return net.mean_surprise(self.text[-self.held_out - net.shape.context :])


def _dropout(shape: tuple[int, int], share: float, random: np.random.Generator) -> Array:
    return (random.random(shape, np.float32) >= share) * np.float32(1 / (1 - share))
