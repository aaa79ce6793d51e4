"""Which name of a cluster is the member, and when a name may be used."""

from itertools import permutations

import pytest

from federation.api.cluster import ClusterStatus
from federation.policy.identity import JoinedName, rulings

OURS, OTHERS, NONE = frozenset("xy"), frozenset("z"), frozenset()


def claim(name, seen="u", stored="", duplicate_of="", address=None, **facts):
    """Names are as old as their order in the alphabet says."""
    status = ClusterStatus(identity=stored, duplicate_of=duplicate_of)
    return JoinedName(name, "2030-01-01T00:00:00Z", address or name, status, seen, **facts)


def words(ruling):
    if ruling is None:
        return "wait"
    return (
        f"={ruling.duplicate_of}" if ruling.duplicate_of else "use" if ruling.may_use else "store"
    )


MEMBER = claim("a", stored="u", marks=OURS, is_in_use=True)
LOST = claim("a", None, "u", is_failing=True)
REFUSED = {"stored": "u", "duplicate_of": "a"}
CASES = {
    "alone": ([claim("a")], "use"),
    "not read yet": ([claim("a", None, "u")], "wait"),
    "unreadable": ([MEMBER, claim("b", "", address="a")], "use use"),
    "one failed check stops no work": ([claim("a", "", is_failing=True)], "use"),
    "another cluster": ([MEMBER, claim("b", "v", address="a")], "use use"),
    "not compared yet": ([MEMBER, claim("b")], "use wait"),
    "a second name": ([MEMBER, claim("b", marks=frozenset("y"))], "use =a"),
    "both at once": ([claim("a", marks=OURS), claim("b", marks=OURS)], "store =a"),
    "stored beats older": ([claim("a", marks=OURS), claim("b", "u", "u", marks=OURS)], "=b use"),
    "in use beats older": (
        [claim("a", marks=OURS), claim("b", marks=OURS, is_in_use=True)],
        "=b use",
    ),
    "repointed": ([claim("a", "u", "v", marks=OURS), claim("b", "u", "u", marks=OURS)], "=b use"),
    "a clone is stored first": ([MEMBER, claim("b", marks=OTHERS, address="a")], "use store"),
    "and then used": ([MEMBER, claim("b", stored="u", marks=OTHERS)], "use use"),
    "a second name of a clone": (
        [MEMBER, claim("b", stored="u", marks=OTHERS), claim("c", marks=OTHERS)],
        "use use =b",
    ),
    "no marks prove nothing": ([claim("a", marks=NONE), claim("b", marks=NONE)], "store store"),
    "but one address does": ([MEMBER, claim("b", marks=NONE, address="a")], "use =a"),
    "a lost twin holds up nobody": ([LOST, claim("b")], "store store"),
    "nor costs a clone its place": ([LOST, claim("b", stored="u", address="a")], "store use"),
    "a refusal outlasts the winner's loss": ([LOST, claim("b", **REFUSED)], "store =a"),
    "and its own": ([MEMBER, claim("b", None, is_failing=True, **REFUSED)], "use =a"),
    "and a loss of rights": ([MEMBER, claim("b", "", **REFUSED)], "use =a"),
    "the winner left": ([claim("b", **REFUSED)], "store"),
    "the winner moved": ([claim("a", "v", "u"), claim("b", **REFUSED)], "use store"),
    "one of two takes over": (
        [claim("b", marks=OURS, **REFUSED), claim("c", marks=OURS, **REFUSED)],
        "store =b",
    ),
    "a returning winner looks first": (
        [claim("a", stored="u"), claim("b", stored="u", is_in_use=True)],
        "wait use",
    ),
    "a refused name never delays the winner": (
        [claim("a", stored="u"), claim("b", **REFUSED)],
        "use wait",
    ),
    "an older stranger gets a moment": (
        [claim("a", None), claim("b", is_patient=True)],
        "wait wait",
    ),
    "and no more": ([claim("a", None), claim("b")], "wait store"),
    "unless at this address": ([claim("a", None), claim("b", address="a")], "wait wait"),
    "a younger one gets none": ([claim("a", is_patient=True), claim("b", None)], "use wait"),
    "nor any after a restart": (
        [claim("a", None), claim("b", stored="u", is_patient=True)],
        "wait use",
    ),
    "a newcomer waits for its twin": ([claim("a", None, "u"), claim("b")], "wait wait"),
    "a known clone only briefly": ([claim("a", None, "u"), claim("b", stored="u")], "wait use"),
}


@pytest.mark.parametrize("case", CASES)
def test_rulings_in_any_order(case):
    claims, expected = CASES[case]
    for order in permutations(claims):
        found = rulings(order)
        assert " ".join(words(found[claim.name]) for claim in claims) == expected


@pytest.mark.parametrize(
    ("first", "marks", "twins"),
    [(LOST, None, {"a"}), (MEMBER, NONE, {"a"}), (MEMBER, OTHERS, set())],
    ids=["the first is down", "no marks can be read", "a proven clone"],
)
def test_a_name_knows_who_may_be_its_twin(first, marks, twins):
    ruling = rulings([first, claim("b", stored="u", marks=marks)])["b"]
    assert ruling.may_use and ruling.possible_twins == twins
