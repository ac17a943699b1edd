"""`rosenblatt verify`"""

from pathlib import Path
from typing import Annotated, Any

from click.exceptions import Exit
lazy import numpy as np

from rosenblatt.cli.commands import Argument
from rosenblatt.cli.console import Console
from rosenblatt.cli.options import Data, Jobs, Label, Reading
from rosenblatt.cli.proof_reading import ProofReading
lazy from rosenblatt.proofs.verifier import Invalid, read_certificate, verify_certificate

_INVALID = 1


def _features(record: Any, any_order: bool) -> str:
    if record["kind"] == "patterns":
        return "with a unit for each distinct row"
    inputs = "inputs" if record["powers"] else "distinct inputs"
    words = [f"with products of {inputs} up to order {record['order']}"] * (record["order"] > 1)
    if any_order:
        words = ["with products of inputs of any order"]
    if record["generators"]:
        words.append("under every move of the certificate's group")
    return " and ".join(words) or "with no products"


def _claim(fields: Any) -> str:
    """What a valid certificate proves, in words."""
    rows, claim = f"{fields['data']['rows']:,} rows", fields["claim"]
    if "separated" in fields:
        kind = "overlap" if claim == "overlap" else f"{claim} separation"
        words = f"{kind}, with {len(fields['separated']):,} of {rows} separated"
    else:
        negation = "" if claim in ("separable", "least-order") else "not "
        words = f"these {rows} are {negation}linearly separable"
    if claim == "repair":
        words += (
            f"; removing {len(fields['removed']):,} is enough, "
            f"and at least {len(fields['conflicts']):,} must go"
        )
    if claim == "least-order":
        words += f", and at order {fields['features']['order'] - 1} they are not"
    if "features" in fields:
        words = f"{_features(fields['features'], claim == 'no-order')}, {words}"
    return words if fields["bias"] else f"without a bias, {words}"


def verify(
    certificate: Annotated[Path, Argument("CERTIFICATE", "A file from `check --certificate`.")],
    data: Data,
    reading: Reading,
    console: Console,
    label: Label = None,
    jobs: Jobs = None,
) -> None:
    """Check a proof again, exactly, with code that had no part in finding it."""
    try:
        fields = read_certificate(certificate)
        how = ProofReading.from_record(fields.get("reading", {}), reading, label)
        if how is None:
            raise Invalid("its reading options are malformed")
        exact = how.read(data, fields["bias"], jobs)
        console.notes(exact.notes)
        # A certificate from Python names its positive class itself.
        named = fields["positive"] is not None
        labels = np.array(exact.classes)[exact.labels] if named else exact.labels
        verdict = verify_certificate(fields, exact.matrix, labels)
        if not verdict:
            raise Invalid(verdict.reason)
    except Invalid as reason:
        console.result({"valid": False, "reason": str(reason)}, [f"Invalid certificate: {reason}."])
        raise Exit(_INVALID) from None
    # These options change which data the claim is about, so they belong to the result.
    options = how.record() | ({"positive": fields["positive"]} if fields["positive"] else {})
    lines = [f"Valid: {_claim(fields)}."]
    if options:
        lines.append(f"Read with {', '.join(f'{name}={v!r}' for name, v in options.items())}.")
    facts = {"claim": fields["claim"], "reading": options, "features": fields.get("features")}
    console.result({"valid": True, **facts}, lines)
