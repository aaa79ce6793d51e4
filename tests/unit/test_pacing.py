"""When a status is written."""

import pytest
from msgspec.structs import replace

from federation.api.federated import FederatedStatus
from federation.api.meta import Condition
from federation.api.rollout import RolloutStatus
from federation.policy.pacing import Clocks, Pace, Turn, pace, quick_pass_left
from federation.policy.status import Report


def status(truth, message="", condition="Ready"):
    return FederatedStatus(conditions=(Condition(type=condition, status=truth, message=message),))


STORED, KUBEFEDS = status("False", "1 of 3"), status("True", condition="Propagation")
RESULT, WORDS = Report(status("True"), True), Report(status("False", "2 of 3"), True)
PROGRESS = Report(status("Unknown"), False)
COMPLETED = RolloutStatus(phase="Completed", revision=2)
STAGE = Report(replace(PROGRESS.status, rollout=COMPLETED), False)
NOW, RESTED, BUSY = 100, Clocks(0, 50, 50), Clocks(0, 99.75, 99.5)
CASES = {
    "a result goes at once": (RESULT, STORED, BUSY, False, Pace(Turn.NOW)),
    "as does a rollout's step": (STAGE, STORED, BUSY, False, Pace(Turn.NOW)),
    "new words wait a second after a report": (WORDS, STORED, BUSY, False, Pace(Turn.LATER, 0.75)),
    "and then go": (WORDS, STORED, RESTED, False, Pace(Turn.NOW)),
    "progress waits a second after progress": (PROGRESS, STORED, BUSY, True, Pace(Turn.LATER, 0.5)),
    "and then in line": (PROGRESS, STORED, RESTED, False, Pace(Turn.IN_LINE)),
    "until it is let through": (PROGRESS, STORED, RESTED, True, Pace(Turn.NOW)),
    "it never replaces KubeFed's status": (PROGRESS, KUBEFEDS, RESTED, True, Pace(Turn.WHEN_FINAL)),
    "a result does": (RESULT, KUBEFEDS, BUSY, False, Pace(Turn.NOW)),
}


@pytest.mark.parametrize(("new", "stored", "clocks", "waited", "due"), CASES.values(), ids=CASES)
def test_pace(new, stored, clocks, waited, due):
    assert pace(new, stored, clocks, NOW, is_observed=True, has_waited_in_line=waited) == due


def test_progress_replaces_kubefeds_status_of_an_earlier_generation():
    due = pace(PROGRESS, KUBEFEDS, RESTED, NOW, is_observed=False, has_waited_in_line=True)
    assert due == Pace(Turn.NOW)


@pytest.mark.parametrize(("now", "left"), [(10, 1), (10.75, 0.25), (11, 0), (60, 0)])
def test_a_quick_pass_lasts_a_second_from_the_last_new_order(now, left):
    assert quick_pass_left(Clocks(ordered_at=10), now) == left
