"""The Hopfield net: a memory that is addressed by its contents."""

import math
import warnings
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np

from rosenblatt.core.atomic import StrPath
from rosenblatt.core.checks import REAL, checked_count
from rosenblatt.core.errors import InputError
from rosenblatt.core.memory import require_memory
from rosenblatt.core.progress import Progress, unwatched
from rosenblatt.core.rows import Array
from rosenblatt.core.threads import thread_count
from rosenblatt.files.model_file import Saved, write_model
from rosenblatt.symmetric import rules
from rosenblatt.symmetric.bits import first_equals
from rosenblatt.symmetric.dense import Dense, dense_net
from rosenblatt.symmetric.dynamics import Net
from rosenblatt.symmetric.pairwise import are_stable, pairwise_net
from rosenblatt.symmetric.recall import OUTCOMES, Order, Recall, Schedule, settle
from rosenblatt.symmetric.spins import (
    cue_spins,
    free_units,
    from_spins,
    numbers,
    pattern_spins,
    whole_weights,
)

Rule = Literal["hebb", "storkey", "projection", "perceptron", "dense"]
Couplings = tuple[Array, Array, float]  # whole weights, whole biases, and what 1 stands for

_RULES = get_args(Rule)


class UnstablePatternWarning(UserWarning):
    """Some stored patterns are not states in which the net comes to rest."""


class _Prepared(NamedTuple):
    net: Net  # of the distinct patterns
    numbers: Array  # of those among all patterns, and then -1
    equals: list[int]  # for each pattern, the first like it
    zero: float  # with units of 0 and 1, the energy is counted from the all-off state


def _at_rest(net: Net) -> Array:
    if not isinstance(net, Dense):
        return are_stable(net.patterns, net.anchor_sums, net.bias)
    if net.is_steep():
        return np.ones(len(net.patterns), bool)
    moved = settle(net, net.patterns.copy(), net.patterns != 0, Schedule(sweeps=1))[0].states
    return np.asarray((moved == net.patterns).all(axis=1))


class Hopfield:
    """Binary units with equal weights both ways and none to themselves.

    `rule` says how `fit` stores patterns. "hebb" and "storkey" suit patterns that look random;
    "projection" and "perceptron" also hold those that are alike; "dense" has no pairwise weights,
    and holds any number. The perceptron rule stops when every unit's field reaches `margin`, on
    its way to 1, or after `max_iter` passes. `beta` is the steepness of a dense memory's wells.

    After `fit`: `patterns_`, `stable_` (a flag for each pattern), `repeats_` (those that equal an
    earlier one), `weights_`, `thresholds_`, `n_units_`, `shape_` (of a pattern) and `off_`.

    >>> net = Hopfield().fit([[1, 1, 1, 0, 0, 0], [1, 0, 1, 0, 1, 0]])
    >>> net.recall([1, 1, 1, 0, 0, 1])
    array([1, 1, 1, 0, 0, 0])
    """

    def __init__(
        self,
        rule: Rule = "hebb",
        *,
        margin: float = 0.9,
        max_iter: int = 2000,
        beta: float = 20.0,
        n_jobs: int | None = None,
    ) -> None:
        self.rule, self.margin, self.max_iter, self.beta = rule, margin, max_iter, beta
        self.n_jobs = n_jobs
        self.layout: dict[str, Any] | None = None  # how the command line maps files to units
        self._check_options()

    def __repr__(self) -> str:
        if not hasattr(self, "_spins"):
            return f"Hopfield(rule={self.rule!r})"
        held = (
            f"{len(self._spins):,} patterns by {self.rule}" if len(self._spins) else "own weights"
        )
        return f"<Hopfield: {self.n_units_:,} units, {held}>"

    @classmethod
    def from_weights(cls, weights: Any, thresholds: Any = 0.0, *, off: int = -1) -> Self:
        """A net whose units are `off` (-1 or 0) or 1, and come on when W.s exceeds a threshold."""
        if off not in (-1, 0):
            raise InputError(f"A unit that is off is -1 or 0, not {off!r}.")
        couplings = whole_weights(weights, thresholds, off)
        units = len(couplings[0])
        return cls()._hold(couplings, np.empty((0, units), np.int8), int(off), (units,))

    def fit(self, patterns: Any, *, progress: Progress = unwatched) -> Self:
        """Store patterns of 0 and 1, or of -1 and +1: one a row, or a stack of images."""
        self._check_options()
        array = numbers(patterns, "patterns")
        array = array if array.ndim > 1 else array.reshape(1, -1)
        if not array.size:
            raise InputError("There are no patterns to store.")
        spins, off = pattern_spins(array.reshape(len(array), -1))
        self.layout = None
        couplings = self._learn(spins, progress)
        sums = rules.hebb_sums(spins) if self.rule == "hebb" else None
        self._hold(couplings, spins, off, array.shape[1:], sums)
        if np.count_nonzero(self.stable_) < len(spins):
            warnings.warn(
                f"{(~self.stable_).sum():,} of {len(spins):,} patterns are not stable: see "
                "stable_. Hopfield('dense') holds any, and Hopfield('projection') fewer than N.",
                UnstablePatternWarning,
                stacklevel=2,
            )
        return self

    def recall(self, cues: Any, **options: Any) -> Array:
        """The state that each cue settles in. The options are those of `settle`."""
        return self.settle(cues, **options).states

    def settle(
        self,
        cues: Any,
        *,
        known: Any = None,
        clamp: Any = None,
        order: Order = "strongest",
        temperature: float = 0.0,
        anneal: bool = False,
        sweeps: int | None = None,
        trace: bool = False,
        seed: int = 0,
        progress: Progress = unwatched,
    ) -> Recall:
        """Let each cue settle, and report where it ended and how.

        Unknown units are NaN, or False in `known`. A cue that has any keeps its known units fixed;
        `clamp`, one flag or one for each cue, overrides that. Units are updated one at a time, in
        the `order` "strongest" (pushed hardest first), "random" or "sequential", or else all at
        once ("simultaneous"). At temperature 0 a tie leaves a unit as it is, and `sweeps` is a
        limit. Above 0 the net runs for `sweeps` (100); with `anneal` it cools meanwhile, and then
        settles.
        """
        prepared, array = self._ready(), numbers(cues, "cues")
        rows = self._rows(array)
        try:
            if known is not None:
                known = np.broadcast_to(np.asarray(known, bool), array.shape).reshape(rows.shape)
            if clamp is not None:
                clamp = np.broadcast_to(np.asarray(clamp, bool), len(rows))
        except ValueError:
            raise InputError("known needs a flag for each unit, and clamp for each cue.") from None
        states = cue_spins(rows, self.off_, known)
        free = free_units(states, clamp)
        schedule = Schedule(order, temperature, sweeps, bool(anneal), int(seed))
        threads = thread_count(self.n_jobs)
        found, energies = settle(
            prepared.net, states, free, schedule, trace=trace, threads=threads, progress=progress
        )
        return Recall(
            from_spins(states, self.off_, array.dtype).reshape(array.shape),
            OUTCOMES[found.outcome],
            prepared.numbers[found.pattern],
            found.distance,
            found.matches,
            found.energy - prepared.zero,
            found.sweeps,
            None if energies is None else energies - prepared.zero,
        )

    def energy(self, states: Any) -> Array:
        """-s.W.s / 2 + thresholds.s for each state s, or a dense memory's own energy."""
        prepared, array = self._ready(), numbers(states, "states")
        spins = cue_spins(self._rows(array), self.off_, None)
        if not spins.all():
            raise InputError("A state with unknown units has no energy. Recall it first.")
        energies = settle(prepared.net, spins, spins == 0, Schedule(sweeps=0))[0].energy
        single = array.ndim == 1 or array.shape == self.shape_
        return (energies[0] if single else energies) - prepared.zero

    @property
    def patterns_(self) -> Array:
        return from_spins(self._spins, self.off_, np.dtype(np.int64)).reshape(-1, *self.shape_)

    @property
    def repeats_(self) -> Array:
        return np.setdiff1d(np.arange(len(self._spins)), self._ready().numbers)

    @property
    def weights_(self) -> Array:
        weights, _, scale = self._pairwise()
        return weights * (scale if self.off_ else 4 * scale)

    @property
    def thresholds_(self) -> Array:
        weights, bias, scale = self._pairwise()
        levels: Array = -bias if self.off_ else 2 * (weights.sum(axis=1) - bias)
        return levels * scale

    def save(self, path: StrPath) -> None:
        self._require_fitted()
        options = {"margin": float(self.margin), "max_iter": int(self.max_iter)}
        values: dict[str, Any] = {"off": self.off_, "shape": self.shape_, "layout": self.layout}
        arrays = {"patterns": np.packbits(self._spins > 0, axis=1)}
        if self._couplings:
            arrays["weights"], arrays["bias"], values["scale"] = self._couplings
        values["options"] = {"rule": self.rule, "beta": float(self.beta), **options}
        write_model(path, Saved("hopfield", values, arrays))

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        if saved.kind != "hopfield":
            raise InputError(f"it is a {saved.kind} model, and not a memory")
        values, octets = saved.values, saved.arrays["patterns"]
        memory, shape = cls(**values["options"]), tuple(map(int, values["shape"]))
        memory.layout, units = values["layout"], math.prod(shape)
        if min(shape) < 1 or octets.shape[1:] != (-(-units // 8),) or values["off"] not in (-1, 0):
            raise InputError("its patterns do not fit its shape")
        spins = 2 * np.unpackbits(octets, axis=1, count=units).view(np.int8) - 1
        if "weights" not in saved.arrays:
            return memory._hold(None, spins, values["off"], shape)
        weights, bias, scale = saved.arrays["weights"], saved.arrays["bias"], float(values["scale"])
        fits = weights.shape == (units, units) and bias.shape == (units,) and 0 < scale < math.inf
        if not (fits and weights.dtype.kind == bias.dtype.kind == "i"):
            raise InputError("its weights do not fit its shape")
        if weights.diagonal().any() or not np.array_equal(weights, weights.T):
            raise InputError("its weights are not symmetric with a zero diagonal")
        return memory._hold((weights, bias.astype(np.int64), scale), spins, values["off"], shape)

    def _check_options(self) -> None:
        if self.rule not in _RULES:
            choices = ", ".join(_RULES)
            raise InputError(f"There is no rule {self.rule!r}. Choose from {choices}.")
        if not (isinstance(self.margin, REAL) and 0 < float(self.margin) <= 1):
            raise InputError(f"margin must be above 0 and at most 1, not {self.margin!r}.")
        checked_count(self.max_iter, "max_iter")
        if not (isinstance(self.beta, REAL) and 0.001 <= float(self.beta) <= 100):
            raise InputError(f"beta must be from 0.001 to 100, not {self.beta!r}.")

    def _learn(self, spins: Array, progress: Progress) -> Couplings | None:
        if self.rule == "dense":
            return None
        units = spins.shape[1]
        remedy = "Use the dense rule, which needs none, or fewer units."
        require_memory(8 * units**2 + 32 * spins.size, f"Weights for {units:,} units", remedy)
        if self.rule == "storkey":
            weights, scale = rules.storkey(spins, progress)
        elif self.rule == "perceptron":
            weights, scale = rules.perceptron(spins, self.margin, self.max_iter, progress)
        else:
            weights, scale = (rules.hebb if self.rule == "hebb" else rules.projection)(spins)
        return weights, np.zeros(units, np.int64), scale

    def _hold(
        self,
        couplings: Couplings | None,
        spins: Array,
        off: int,
        shape: tuple[int, ...],
        sums: Array | None = None,
    ) -> Self:
        """With no `couplings`, it is a dense memory. `sums` is spins @ weights, if known."""
        self._couplings, self._spins, self._sums = couplings, spins, sums
        self._prepared: _Prepared | None = None
        self.off_, self.shape_, self.n_units_ = off, shape, spins.shape[1]
        if couplings and sums is not None:
            self.stable_ = are_stable(spins, sums, couplings[1])
        else:
            net, numbers, equals, _ = self._ready()
            self.stable_ = _at_rest(net)[np.searchsorted(numbers[:-1], equals)]
        return self

    def _require_fitted(self) -> None:
        if not hasattr(self, "_spins"):
            raise InputError("This net is empty. Call fit, or make it with Hopfield.from_weights.")

    def _ready(self) -> _Prepared:
        """Made on first use, since a net that is only saved needs none of it."""
        self._require_fitted()
        if self._prepared is None:
            firsts, equals = first_equals(self._spins)
            distinct = self._spins if len(firsts) == len(equals) else self._spins[firsts]
            net: Net
            if self._couplings is None:
                net, zero = dense_net(distinct, float(self.beta)), 0.0
            else:
                sums = None if self._sums is None else self._sums[firsts]
                net = pairwise_net(*self._couplings, distinct, sums)
                self._couplings = net.weights, *self._couplings[1:]  # one copy is enough
                zero = 0.0 if self.off_ else net.energy_when_off()
            self._prepared = _Prepared(net, np.array([*firsts, -1]), equals, zero)
        return self._prepared

    def _pairwise(self) -> Couplings:
        if self._couplings is None:
            raise AttributeError("A dense memory has no pairwise weights, only patterns_.")
        return self._couplings

    def _rows(self, array: Array) -> Array:
        shapes = ((self.n_units_,), self.shape_)
        if array.shape not in shapes and array.shape[1:] not in shapes:
            raise InputError(
                f"Expected {self.n_units_:,} units in each row, not the shape {array.shape}."
            )
        return array.reshape(-1, self.n_units_)
