"""The perceptron rule with a kernel in place of the dot product, for one block of rows."""

from typing import NamedTuple

import numpy as np

from rosenblatt.core.jit import jit
from rosenblatt.core.rows import Array
from rosenblatt.perceptron.kernel_gram import Gram, line_of

# Running totals over all visits. `kernel_stopping.py` explains the last three.
VISITS, IMPORTANCE, MISTAKES, UPDATES, STEPS, GROWTH, SWITCHES = TOTALS = range(7)


class Block(NamedTuple):
    """Rows with all that the rule needs, which it keeps up to date while it learns from them."""

    scores: Array  # float64, (classes, rows)
    changes: Array  # float64, (2, rows, classes): to each row's weights, and to their sums
    selves: Array  # K(x, x)
    gram: Gram


@jit(helper=True, reorder=True)
def _add(scores: Array, amount: float, likeness: Array) -> None:
    for row in range(len(scores)):
        scores[row] += amount * likeness[row]


@jit
def learn_block(
    block: Block, order: Array, labels: Array, amounts: Array, margin: float, totals: Array
) -> None:
    """Visit the rows in `order`. `labels` and `amounts` have an item for each visit.

        score[class] = sum of weight[s, class] * K(s, x) over the support vectors s
        output = the class with the highest score       (the first of them, at a tie)
        if output is wrong, or leads the best other class by less than margin * K(x, x):
            weight[x, label] += amount;  weight[x, best other class] -= amount

    The scores come from the weights before the block, by one matrix product. The kernel within the
    block carries each update on to the other rows.
    """
    scores, visits, importance, switches = block.scores, totals[VISITS], totals[IMPORTANCE], 0
    for step, row in enumerate(order):
        label, amount = np.int64(labels[step]), amounts[step]
        visits, importance = visits + 1, importance + amount
        switches += label != labels[step - 1]
        rival = int(label == 0)
        for other in range(len(scores) if len(scores) > 2 else 0):
            if other != label and scores[other, row] > scores[rival, row]:
                rival = other
        lead = scores[label, row] - scores[rival, row]
        wrong = (lead < 0) | ((lead == 0) & (rival < label))
        # The margin grows with the mean importance, so that scaling every row's changes nothing.
        if wrong | (lead < margin * block.selves[row] * importance / visits):
            likeness = block.gram.lines[line_of(block.gram, row)]
            if len(scores) == 2:  # only their difference matters
                _add(scores[1], 2 * amount * (label - rival), likeness)
            else:
                _add(scores[label], amount, likeness)
                _add(scores[rival], -amount, likeness)
            for unit, change in ((label, amount), (rival, -amount)):
                block.changes[0, row, unit] += change
                block.changes[1, row, unit] += change * (visits - 1)
            totals[MISTAKES] += wrong
            totals[UPDATES] += 1
            totals[STEPS] += 2 * amount * amount * block.selves[row]
            totals[GROWTH] += 2 * amount * (amount * block.selves[row] + lead)
    totals[VISITS], totals[IMPORTANCE] = visits, importance
    totals[SWITCHES] += switches
