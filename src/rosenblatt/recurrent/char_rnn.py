"""A recurrent net that predicts the next character, and so can write text."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.checks import checked_count, checked_positive
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.rows import Array
from rosenblatt.core.threads import thread_count
from rosenblatt.files.model_file import Saved
from rosenblatt.recurrent import text_design as design
from rosenblatt.recurrent.alphabet import Alphabet, composed
from rosenblatt.recurrent.loop import Trainer
from rosenblatt.recurrent.model import RecurrentModel
from rosenblatt.recurrent.plan import Plan, Status
from rosenblatt.recurrent.session import Session, fingerprint
from rosenblatt.recurrent.shape import Shape, Weights, checked
lazy from rosenblatt.recurrent.network import choose_device, torch_settings
lazy from rosenblatt.recurrent.packing import packed
lazy from rosenblatt.recurrent.sampler import Sampler
lazy from rosenblatt.recurrent.scorer import total_surprise
lazy from rosenblatt.recurrent.stepper import Packed
lazy from rosenblatt.recurrent.text_net import TextNet, TextTask

Text = str | Iterable[str]
_NOTHING_KNOWN = "The text is empty, or has no character that the model was trained on."


class TextScore(NamedTuple):
    """Lower is better. `unseen` characters, which the model cannot predict, are not scored."""

    nats_per_char: float
    characters: int
    unseen: int

    @property
    def bits_per_char(self) -> float:
        return self.nats_per_char / math.log(2)

    @property
    def perplexity(self) -> float:
        return math.exp(min(self.nats_per_char, 700))


@dataclass(kw_only=True, eq=False)
class CharRNN(RecurrentModel):
    """A character-level language model.

    Training stops after `passes` over the text or `seconds`, whichever comes first; with neither,
    after a minute at most. The net's input embeds the last `context` characters; 1 gives the
    classic model. That and `hidden` are chosen to suit the corpus and the budget. With `lines`,
    each line is an item of its own, such as a name.

    After `fit`: `alphabet_`, `hidden_`, `context_`, `weights_` and `training_`.
    """

    kind: ClassVar[str] = "char_rnn"
    _small_net: ClassVar[int] = 64

    lines: bool = False
    context: int | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        self._alphabet: Alphabet
        self._shape: design.TextShape
        self._opening: Array  # the characters before a new text
        self._packed: Packed | None = None

    def _check_options(self) -> None:
        super()._check_options()
        if self.context is not None:
            checked_count(self.context, "context", 1, design.MAX_CONTEXT)

    @property
    def alphabet_(self) -> str:
        self._require_fitted()
        return self._alphabet.decode(np.arange(len(self._alphabet)))

    @property
    def hidden_(self) -> int:
        self._require_fitted()
        return self._shape.stack.hidden

    @property
    def context_(self) -> int:
        self._require_fitted()
        return self._shape.context

    def _joined(self, text: Text, shuffle: bool = False) -> str:
        if not isinstance(text, str):
            if not isinstance(text, Iterable):
                raise InputError(f"Expected text or a list of lines, not {type(text).__name__}.")
            parts = list(text)
            if not all(isinstance(part, str) for part in parts):
                raise InputError("Expected text. Decode bytes, and drop missing values, first.")
            text = "".join(part.removesuffix("\n") + "\n" for part in parts)
        text = composed(text)
        if not self.lines:
            return text
        items = [item for line in text.split("\n") if (item := line.strip())]
        if shuffle:  # or a sorted list would teach its order, and only the Zs would be held out
            np.random.default_rng(self.random_state).shuffle(items)
        return "\n".join([*items, ""])

    def _text_shape(self, hidden: int, context: int, size: int, runs: int) -> design.TextShape:
        stack = Shape(self.cell, design.EMBEDDING, hidden, int(self.layers))
        return design.TextShape(stack, size, context, runs)

    def _design(self, length: int, size: int, gpu: bool) -> tuple[design.TextShape, Plan]:
        """For a corpus of `length` characters of `size` kinds."""
        passes = float(self.passes or design.most_passes(length))
        seconds = float(self.seconds or (0 if self.passes else design.DEFAULT_SECONDS)) or None
        budget = length, passes, design.operations(seconds, thread_count(self.n_jobs), gpu)
        hidden = int(self.hidden or design.hidden_size(*budget, self.layers))
        context = int(self.context or design.context_size(*budget, hidden, self.layers))
        window = int(self.window)
        streams = design.stream_count(length, window, gpu)
        rate = float(self.learning_rate or design.learning_rate(self.cell, hidden))
        decay = design.weight_decay(rate, length / (streams * window))
        plan = Plan(streams, window, rate, decay, passes, seconds, int(self.random_state))
        return self._text_shape(hidden, context, size, design.run_rows(length, context)), plan

    def fit(
        self,
        text: Text,
        *,
        progress: Callable[[Status], None] | None = None,
        checkpoint: StrPath | None = None,
        checkpoint_every: float = 60,
        resume: StrPath | None = None,
    ) -> Self:
        """Learn from a string or a list of lines. `progress` may call `sample` whenever it is
        told of a validation loss.

        `resume` names a checkpoint, whose run is finished, or a model, which is trained further.
        """
        self._check_options()
        fixed = ("cell", "hidden", "layers", "context", "lines")
        resumed = self._resume(resume, fixed) if resume else None
        earlier = self.load(resume) if resume else None
        text = self._joined(text, shuffle=True)
        if len(text) < design.MIN_CHARACTERS:
            raise InputError(
                f"The corpus is too short: it has {len(text)} characters, and training needs "
                f"{design.MIN_CHARACTERS}. Text that reads well takes 100,000 or more."
            )
        text = text if self.lines else design.with_held_out_last(text)
        alphabet = earlier._alphabet if earlier else Alphabet.of(text)
        numbers, held_out = alphabet.encode(text), design.held_out_size(len(text))
        unseen = sum(_count_unseen(part, alphabet) for part in np.split(numbers, [-held_out]))
        device = choose_device(self.device)
        shape, plan = self._design(len(text), len(alphabet), gpu=device.type != "cpu")
        shape = earlier._shape if earlier else shape
        opening_end = text.rfind("\n", -held_out) + 1 or len(text)
        facts = {"characters": len(text), "unseen": unseen, "device": str(device)}

        def adopt(weights: Weights, figures: dict[str, Any]) -> None:
            self._alphabet, self._shape, self._weights = alphabet, shape, weights
            self._opening = numbers[opening_end - shape.context : opening_end].copy()
            self.training_, self._packed = facts | figures, None

        def describe(trainer: Trainer) -> Saved:
            adopt(trainer.best, trainer.figures())
            return self._saved()

        def report(state: Status) -> None:
            if progress:
                if state.validation_loss is not None:
                    adopt(net.weights(), {})
                progress(state)

        session = Session(
            fingerprint(numbers), describe, report, checkpoint, checkpoint_every, resumed
        )
        with torch_settings(self._threads(shape.stack.hidden), plan.seed):
            net: TextNet = TextNet(shape).to(device)
            task = TextTask(net, numbers, held_out, opening_end)
            if earlier:
                net.set_weights(earlier._weights)
            else:
                task.start_from_frequencies()
                net.reach_back(plan.window, plan.seed)
            (trainer,) = session.train({"training": (task, plan)})
        adopt(trainer.best, trainer.figures())
        return self

    def sample(
        self,
        length: int = 500,
        *,
        prime: str = "",
        temperature: float = 0.8,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> str:
        """`prime` and `length` more characters; with `lines`, one item of at most that length.

        Temperature 1 follows the model's probabilities, and 0 always takes the likeliest
        character. `top_k` allows only that many of the likeliest.
        """
        return self.samples(
            1, length, prime=prime, temperature=temperature, top_k=top_k, seed=seed
        )[0]

    def samples(
        self,
        count: int,
        length: int = 500,
        *,
        prime: str = "",
        temperature: float = 0.8,
        top_k: int | None = None,
        seed: int | None = None,
    ) -> list[str]:
        """Many samples at once, which is several times faster than one by one."""
        net, alphabet = self._compiled(), self._alphabet
        checked_count(count, "count")
        checked_count(length, "length", 0)
        if temperature != 0:
            checked_positive(temperature, "temperature")
        for name, value, least in (("top_k", top_k, 1), ("The seed", seed, 0)):
            if value is not None:
                checked_count(value, name, least)
        size = count * (100 + 6 * (min(length, 50) if self.lines else length)) + 256 * length
        require_memory(size, "These samples", "Ask for fewer or shorter ones.")
        sampler = Sampler(net, self._after_opening(composed(prime)))
        end = int(alphabet.encode("\n")[0]) if self.lines else None
        limit = top_k if top_k and top_k < len(alphabet) else 0
        threads = thread_count(self.n_jobs)
        rows = sampler.sample(count, length, float(temperature), limit, end, seed, threads)
        return [prime + alphabet.decode(row) for row in rows]

    def _compiled(self) -> Packed:
        self._require_fitted()
        self._packed = self._packed or packed(self._shape, self._weights)
        return self._packed

    def _after_opening(self, text: str) -> Array:
        return np.concatenate([self._opening, self._alphabet.encode(text)])

    def score(self, text: Text) -> TextScore:
        """How much each character of `text` surprises the model, on average."""
        net, text = self._compiled(), self._joined(text)
        numbers = self._after_opening(text)
        unseen = _count_unseen(numbers[self.context_ :], self._alphabet)
        # Readers add line ends, so those alone do not make a text familiar.
        if "\n" in self.alphabet_ and unseen + text.count("\n") == len(text):
            raise InputError(_NOTHING_KNOWN)
        nats = total_surprise(net, numbers, thread_count(self.n_jobs))
        return TextScore(nats / (len(text) - unseen), len(text) - unseen, unseen)

    def _saved(self) -> Saved:
        values = {
            "options": self._options(),
            "chosen": {"hidden": self.hidden_, "context": self.context_},
            "runs": self._shape.runs,
            "training": self.training_,
        }
        arrays = {"alphabet": self._alphabet.points, "opening": self._opening}
        return Saved(self.kind, values, self._weights | arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        model = cls._unfitted(saved)
        chosen, runs = saved.values["chosen"], saved.values["runs"]
        hidden, context = int(chosen["hidden"]), int(chosen["context"])
        checked_count(runs, "runs", int(context > 1))
        model._alphabet = Alphabet(saved.arrays["alphabet"])
        model._shape = model._text_shape(hidden, context, len(model._alphabet), runs)
        model._weights = checked(saved.arrays, model._shape.weights())
        opening = model._opening = saved.arrays["opening"]
        is_text = opening.dtype.kind == "u" and opening.shape == (context,)
        if not is_text or opening.max() > len(model._alphabet):
            raise InputError("its opening characters are not in its alphabet")
        model.training_ = dict(saved.values["training"])
        return model


def _count_unseen(numbers: Array, alphabet: Alphabet) -> int:
    unseen = int(np.count_nonzero(numbers == len(alphabet)))
    if unseen == len(numbers):
        raise InputError(_NOTHING_KNOWN)
    return unseen
