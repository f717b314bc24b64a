"""The compact set of a folder's UIDs."""

from hypothesis import given
from hypothesis import strategies as st

from mailglean.imap.uid_set import UidSet

_UIDS = st.sets(st.integers(1, 20) | st.just(2**32 - 1))


@given(_UIDS, _UIDS)
def test_it_behaves_like_a_set(uids, others):
    compact = UidSet(sorted(uids))
    assert (list(compact), len(compact)) == (sorted(uids), len(uids))
    assert (compact - others, others - compact, compact & others) == (
        uids - others,
        others - uids,
        uids & others,
    )
