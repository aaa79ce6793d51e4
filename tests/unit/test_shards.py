from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from federation.kube.shards import quota, shard_of


def test_the_hash_is_fixed_and_even():
    assert [shard_of(name, 12) for name in ("", "default", "shop")] == [4, 1, 1]
    sizes = Counter(shard_of(f"team-{n}", 12) for n in range(12_000))
    assert len(sizes) == 12 and 900 < min(sizes.values()) <= max(sizes.values()) < 1100


@given(st.integers(2, 128), st.lists(st.text(max_size=3), min_size=1, max_size=20, unique=True))
def test_quotas_cover_every_shard_evenly(count, replicas):
    quotas = [quota(count, replicas, replica) for replica in replicas]
    assert sum(quotas) == count and max(quotas) - min(quotas) <= 1
