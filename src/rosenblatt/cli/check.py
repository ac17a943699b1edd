"""`rosenblatt check`"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import Timer
from typing import Annotated, Any

from click.exceptions import Exit

from rosenblatt.cli.commands import Option
from rosenblatt.cli.console import UNDECIDED, Console
from rosenblatt.cli.options import Columns, Data, HandMade, Jobs, Reading
from rosenblatt.cli.outputs import check_output
from rosenblatt.cli.proof_reading import ProofReading
from rosenblatt.core.errors import InputError
from rosenblatt.core.wording import listed
lazy from rosenblatt.cli.proof_facts import facts_of
lazy from rosenblatt.cli.proof_features import (
    feature_facts,
    feature_lines,
    order_facts,
    order_lines,
)
lazy from rosenblatt.cli.proof_text import proof_lines
lazy from rosenblatt.features.maps import FeatureMap
lazy from rosenblatt.pipeline.exact import ExactData
lazy from rosenblatt.proofs import check_separability, detect_separation, find_order
lazy from rosenblatt.proofs.certificate import Proved

_Answer = tuple["Proved", Iterator[str], Callable[[], dict[str, Any]]]  # with its words and JSON


@contextmanager
def _saying_if_slow(console: Console, time_limit: float) -> Iterator[None]:
    """A search cannot tell how far it has to go, so there is no bar to draw."""
    timer = Timer(5, console.notes, [[f"Still searching. The time limit is {time_limit:g} s."]])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _separability(exact: ExactData, features: FeatureMap | None, **options: Any) -> _Answer:
    result = check_separability(exact.matrix, exact.labels, features=features, **options)
    if features is None:
        return result, proof_lines(result, exact), partial(facts_of, result, exact)
    return result, feature_lines(result, exact), partial(feature_facts, result, exact)


def _least_order(exact: ExactData, features: FeatureMap | None, **options: Any) -> _Answer:
    generators = () if features is None else features.generators
    result = find_order(exact.matrix, exact.labels, generators, **options)
    return result, order_lines(result, exact), partial(order_facts, result, exact)


def _separation(exact: ExactData, **options: Any) -> _Answer:
    if len(exact.classes) > 2:
        raise InputError(
            f"--logistic needs two classes, and there are {listed(exact.classes, 6)}. "
            "Name one with --positive."
        )
    if options["fit_intercept"] and "intercept" in exact.feature_names:
        raise InputError("A column is called intercept. If it is the constant, pass --no-bias.")
    result = detect_separation(exact.matrix, exact.labels, **options)
    return result, proof_lines(result, exact), partial(facts_of, result, exact)


def _refuse_clashes(hand_made: HandMade, repair: bool, logistic: bool, find_order: bool) -> None:
    asked = {"--repair": repair, "--logistic": logistic, "--find-order": find_order}
    if len(questions := [name for name in asked if asked[name]]) > 1:
        raise InputError(f"{' and '.join(questions)} ask different questions. Pass one of them.")
    if find_order and hand_made.features is not None:
        raise InputError("--find-order tries the products of each order. Leave out --features.")
    if logistic and hand_made != HandMade():
        raise InputError(
            "--logistic takes no --features or --invariant. Add an interaction with --cross."
        )


def check(
    data: Data,
    columns: Columns,
    hand_made: HandMade,
    reading: Reading,
    console: Console,
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="Save the proof, for `rosenblatt verify`.")
    ] = None,
    repair: Annotated[
        bool, Option(help="Find a few rows whose removal makes the rest separable.")
    ] = False,
    logistic: Annotated[
        bool, Option(help="Find the infinite coefficients of a logistic regression.")
    ] = False,
    find_order: Annotated[
        bool, Option(help="Find the least order of products that separates.")
    ] = False,
    bias: Annotated[
        bool,
        Option(
            flags=["--bias/--no-bias"], help="Without one, the plane passes through the origin."
        ),
    ] = True,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Stop undecided after this long; inf for never.")
    ] = 120,
    jobs: Jobs = None,
) -> None:
    """Prove whether the data is linearly separable, and name what is in the way."""
    _refuse_clashes(hand_made, repair, logistic, find_order)
    choice = hand_made.choice()
    if certificate:
        check_output(certificate, data)
    how = ProofReading(columns, reading, logistic)
    exact = how.read(data, bias, jobs)
    console.notes(exact.notes)
    features = choice.feature_map(exact.columns, bool(columns.cross)) if choice else None

    options = {"fit_intercept": bias, "time_limit": time_limit}
    with _saying_if_slow(console, time_limit):
        if logistic:
            result, words, facts = _separation(exact, **options)
        elif find_order:
            result, words, facts = _least_order(exact, features, **options)
        else:
            result, words, facts = _separability(exact, features, repair=repair, **options)
        lines = list(words)
    if certificate and result.has_proof:
        result.save_certificate(certificate, how.record())
        lines.append(f"\nSaved the proof in {certificate}.")
    console.result(facts() if console.as_json else {}, lines)
    if not result.decided:
        raise Exit(UNDECIDED)
