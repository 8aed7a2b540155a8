"""Notices a batch in which a column has far more gaps or unseen levels than new training rows had."""

from typing import NamedTuple

import numpy as np

from cirus._types import Floats, Ints, Mask
from cirus.errors import quote, warn
from cirus.tables.encoding import Encoded, Encoder, cell
from cirus.tables.frames import Frame
from cirus.tables.spelling import MISSING, UNMATCHED

# Chance gives such a batch at most once in e to this power, which is a million times.
_LEAST_EVIDENCE = 14.0
_LEAST_RISE = 0.05
_MOST_NAMED = 5


class UsualShares(NamedTuple):
    """For each measured column, numbers first, the shares of held-out training rows."""

    gaps: Floats
    unseen: Floats


def _count_gaps(rows: Encoded) -> Ints:
    return np.append(np.isnan(rows.numbers).sum(axis=0), (rows.codes == MISSING).sum(axis=0))


def usual_shares(rows: Encoded, units: Ints | None = None) -> UsualShares:
    """A level would be unseen if the one unit that has it were held out. By default each row is a unit."""
    n_rows, unseen = len(rows.codes), [0] * rows.numbers.shape[1]
    units = np.arange(n_rows) if units is None else units
    for codes in rows.codes.T:
        levels, owners = codes[codes >= 0], units[codes >= 0]
        an_owner = np.zeros(levels.max(initial=0) + 1, owners.dtype)
        an_owner[levels] = owners
        is_shared = np.bincount(levels, owners != an_owner[levels]) > 0
        unseen.append(int(np.count_nonzero(~is_shared[levels])))
    # Half a row on each side, since what was never seen can still happen.
    return UsualShares((_count_gaps(rows) + 0.5) / (n_rows + 1), (np.array(unseen) + 0.5) / (n_rows + 1))


def _far_more(counts: Ints, n_rows: int, usual: Floats) -> Mask:
    """Whether the odds have more than doubled, by an amount that matters, and beyond Chernoff's bound on chance."""
    share = np.clip(counts / n_rows, 1e-12, 1 - 1e-12)
    evidence = n_rows * (share * np.log(share / usual) + (1 - share) * np.log((1 - share) / (1 - usual)))
    has_doubled = share * (1 - usual) > 2 * usual * (1 - share)
    return has_doubled & (share > usual + _LEAST_RISE) & (evidence > _LEAST_EVIDENCE)


def warn_of_drift(usual: UsualShares, encoder: Encoder, frame: Frame, rows: Encoded) -> None:
    n_rows, n_numbers = rows.numbers.shape
    gaps, unseen = _count_gaps(rows), np.append(np.zeros(n_numbers, int), (rows.codes == UNMATCHED).sum(axis=0))
    has_unseen = _far_more(unseen, n_rows, usual.unseen)
    drifted = np.flatnonzero(has_unseen | _far_more(gaps, n_rows, usual.gaps)).tolist()
    if not drifted:
        return
    findings, positions = [], encoder.positions_in(frame)
    for at in drifted[:_MOST_NAMED]:
        what, code, count, before = "no usable value", MISSING, gaps[at], usual.gaps[at]
        if has_unseen[at]:
            what, code, count, before = "a level that was not fitted", UNMATCHED, unseen[at], usual.unseen[at]
        row = int(np.argmax(np.isnan(rows.numbers[:, at]) if at < n_numbers else rows.codes[:, at - n_numbers] == code))
        findings.append(
            f"column {quote(frame.names[positions[at]])} has {what} in {count / n_rows:.0%} of the rows, against "
            f"{before:.0%} in training, such as {quote(cell(frame, positions[at], row))} in row {row}"
        )
    if len(drifted) > _MOST_NAMED:
        findings.append(f"so do {len(drifted) - _MOST_NAMED} more columns")
    warn(f"{'; '.join(findings)}. Check that this table was read and prepared as the training table was")
