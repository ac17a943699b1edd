"""The moving part of the page: its words, and the numbers that its script draws."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from rosenblatt.core.wording import counted
from rosenblatt.report.findings import Findings, Replay
from rosenblatt.report.markup import Html, figure, joined, name, shortened, tag
from rosenblatt.report.study import Study
lazy from rosenblatt.perceptron.geometry_regions import region_faces


def introduction(found: Findings, replay: Replay) -> Html:
    return joined(*(tag("p", *parts) for parts in _paragraphs(found, replay)))


def _paragraphs(found: Findings, replay: Replay) -> Iterator[list[str]]:
    study, (first, second) = replay.study, map(name, replay.classes)
    if replay.why:
        state = {True: "separable", False: "not separable", None: "undecided"}
        yield [
            f"Of the {len(found.data.classes):,} classes, this part takes {replay.why}: ",
            *(first, " and ", second),
            f". On their own, their {len(study.space):,} rows are {state[study.proof.separable]}.",
        ]
    yield [
        "The textbook rule visits the rows in file order. If it gets a row of class ",
        *(second, " wrong, it adds that row to the weights; if one of class ", first),
        ", it subtracts it. It works on the raw numbers, with no scaling or averaging, so it is "
        "cruder than the model above. ",
        tag("b", _outcome(study)),
    ]
    if audit := study.audit:
        checked = len(audit.cuts)
        which = f"the {checked:,} mistakes shown" if study.trace.thinned else "every mistake"
        kept = f"That held for {which}" if audit.holds else "Rounding spoiled that in this run"
        yield [
            f"The convergence theorem allows at most {figure(np.floor(audit.bound))} mistakes. "
            "Its argument fixes a target: weights that get each row right with that row's length "
            "to spare, which is called generously feasible. Each mistake then cuts the squared "
            f"distance to the target by at least the row's squared length. {kept}."
        ]


def _outcome(study: Study) -> str:
    trace = study.trace
    mistakes, passes = counted(trace.mistakes, "mistake"), counted(trace.passes, "pass", "passes")
    if trace.converged:
        return f"Here it made {mistakes}, and then got every row right in pass {trace.passes:,}."
    stopped = f"We stopped it after {passes} and {mistakes}"
    if cycle := trace.cycle:
        return (
            f"{stopped}. Mistake {cycle[1]:,} leaves it just where mistake {cycle[0]:,} did, "
            "so it would go round for ever."
        )
    if study.proof.separable:
        return f"{stopped}. It would finish in the end, but a narrow margin can make that slow."
    return f"{stopped}{'' if study.proof.separable is None else '; it would never settle'}."


def sampling(study: Study) -> Html:
    sentences = []
    if len(study.drawn) < len(study.space):
        special = " and the rows nearest the plane" if study.proof.separable else ""
        special = " and the rows of the conflict" if len(study.conflict) else special
        sentences.append(
            f"The pictures show {len(study.drawn):,} of the {len(study.space):,} rows: a random "
            f"sample, with the rows of the mistakes shown{special}. The rule ran on them all."
        )
    if study.trace.thinned:
        sentences.append(
            f"The slider stops at {len(study.trace.rows):,} of the {study.trace.mistakes:,} "
            "mistakes: each one at first, then ever fewer, and the last."
        )
    return tag("p", " ".join(sentences), class_="note") if sentences else Html()


def _steps(study: Study) -> list[dict[str, Any]]:
    trace, space, audit = study.trace, study.space, study.audit
    is_exact = space.dimensions <= 3
    after = trace.path if is_exact else study.turned(trace.path)
    steps = [{"number": 0, "at": point} for point in after.tolist()]
    columns = {
        "number": trace.numbers,
        "pass": (trace.visits - 1) // len(space) + 1,
        "row": np.searchsorted(study.drawn, trace.rows),
        "from": trace.before if is_exact else study.turned(trace.before),
        "sum": np.einsum("ij,ij->i", trace.before, space.inputs(trace.rows)),
    }
    if audit:
        steps[0]["distance"] = audit.start_distance
        columns |= {"distance": audit.distances, "cut": audit.cuts}
    for key, column in columns.items():
        for step, value in zip(steps[1:], column.tolist(), strict=True):
            step[key] = value
    return steps


def _solids(study: Study) -> dict[str, Any]:
    """The two regions of three weights, in units of the reach."""
    if study.space.dimensions != 3 or not study.audit:
        return {}
    solids = {}
    for key in ("feasible", "generous"):
        faces = region_faces(study.space, study.reference, study.reach, generous=key == "generous")
        walls, lid = ([(face / study.reach).round(5).tolist() for face in part] for part in faces)
        solids[key] = {"walls": walls, "lid": lid}
    return solids


def scene(found: Findings, replay: Replay) -> dict[str, Any]:
    """With more than three weights, points of weight space are as `Study.turned` gives them."""
    study = replay.study
    space, drawn, audit = study.space, study.drawn, study.audit
    is_exact, length = space.dimensions <= 3, np.linalg.norm(study.reference)
    sums = space.sums(study.trace.path, drawn).T
    scales = abs(sums).max(axis=1).clip(1e-300)
    target = audit and (audit.target if is_exact else study.turned(audit.target[None])[0]).tolist()
    return {
        "classes": [shortened(label, 40) for label in replay.classes],
        "names": [shortened(column, 30) for column in study.names] if is_exact else None,
        "columns": space.n_columns,
        "separable": study.proof.separable,
        "converged": study.trace.converged,
        "sampled": len(drawn) < len(space),
        "labels": space.labels[drawn].tolist(),
        "places": [found.place(row) for row in replay.rows[drawn]],
        "squares": space.squared_lengths[drawn].tolist(),
        "inputs": space.inputs(drawn).tolist() if is_exact else None,
        "across": study.across().tolist(),
        "along": (space.sums(study.reference, drawn) / length).tolist(),
        "reference": study.reference.tolist() if is_exact else None,
        "conflict": np.flatnonzero(np.isin(drawn, study.conflict)).tolist(),
        "blend": None if study.blend is None else study.blend.tolist(),
        "target": target,
        "reach": study.reach,
        "solids": _solids(study),
        "steps": _steps(study),
        "scales": scales.tolist(),
        "sums": base64.b64encode((sums / scales[:, None]).astype("<f4").tobytes()).decode(),
    }
