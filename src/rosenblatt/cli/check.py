"""`rosenblatt check`"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Timer
from typing import Annotated

from typer import Exit, Option

from rosenblatt.cli.console import Console
from rosenblatt.cli.options import Columns, Data, Jobs, Reading
from rosenblatt.cli.outputs import check_output
from rosenblatt.cli.proof_reading import ProofReading
from rosenblatt.core.errors import InputError

_UNDECIDED = 3


@contextmanager
def _saying_if_slow(console: Console, time_limit: float) -> Iterator[None]:
    """A search cannot tell how far it has to go, so there is no bar to draw."""
    timer = Timer(5, console.notes, [[f"Still searching. The time limit is {time_limit:g} s."]])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def check(
    data: Data,
    columns: Columns,
    reading: Reading,
    console: Console,
    certificate: Annotated[
        Path | None, Option(metavar="FILE", help="Save the proof, for `rosenblatt verify`.")
    ] = None,
    repair: Annotated[
        bool, Option("--repair", help="Find a few rows whose removal makes the rest separable.")
    ] = False,
    logistic: Annotated[
        bool, Option("--logistic", help="Find the infinite coefficients of a logistic regression.")
    ] = False,
    bias: Annotated[
        bool, Option("--bias/--no-bias", help="Without one, the plane passes through the origin.")
    ] = True,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Stop undecided after this long; inf for never.")
    ] = 120,
    jobs: Jobs = None,
) -> None:
    """Prove whether the data is linearly separable, and name what is in the way."""
    from rosenblatt.cli.proof_facts import facts_of
    from rosenblatt.cli.proof_text import proof_lines
    from rosenblatt.features.columns import listed
    from rosenblatt.proofs import Separability, Separation, check_separability, detect_separation

    if repair and logistic:
        raise InputError("--repair and --logistic ask different questions. Pass one of them.")
    if certificate:
        check_output(certificate, data)
    how = ProofReading(columns, reading, logistic)
    exact = how.read(data, bias, jobs)
    console.notes(exact.notes)
    if logistic and len(exact.classes) > 2:
        raise InputError(
            f"--logistic needs two classes, and there are {listed(exact.classes, 6)}. "
            "Name one with --positive."
        )
    if logistic and bias and "intercept" in exact.feature_names:
        raise InputError("A column is called intercept. If it is the constant, pass --no-bias.")

    result: Separability | Separation
    with _saying_if_slow(console, time_limit):
        X, y = exact.matrix, exact.labels
        if logistic:
            result = detect_separation(X, y, fit_intercept=bias, time_limit=time_limit)
        else:
            result = check_separability(
                X, y, fit_intercept=bias, repair=repair, time_limit=time_limit
            )
        lines = list(proof_lines(result, exact))
    if certificate and result.decided:
        result.save_certificate(certificate, how.record())
        lines.append(f"\nSaved the proof in {certificate}.")
    console.result(facts_of(result, exact) if console.as_json else {}, lines)
    if not result.decided:
        raise Exit(_UNDECIDED)
