import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import abm
from abm.kernels.feed.batched_sampler import plain_softmax
from tests.abm.runs import everybody, exposures, finished, small


@pytest.mark.parametrize("kind", ["oracle", "popularity"])
@given(
    users=st.sampled_from([1, 255, 600]),
    dimensions=st.sampled_from([3, 16]),
    beta=st.sampled_from([0, 1, 8, 1e6]),
    activity=st.sampled_from([1, 0.5]),
    favour=st.sampled_from([{"creators.banned": True}, {"creators.boost": 0.7}]),
)
def test_the_batched_sampler_shows_whom_the_sampler_would(kind, users, dimensions, beta, activity, favour):
    quick, slow = (
        finished(
            small(
                abm.at(2, favour, who=[1, 4]),
                duration=6,
                dimensions=dimensions,
                users={"count": users, "activity": activity},
                recommender={"kind": kind, "warm_up": 3},
                policy={"beta": beta, "uniform_traffic": never},
            )
        )
        for never in (0, 1e-300)
    )
    assert [plain_softmax(each._simulation.policy.feed) for each in (quick, slow)] == [True, False]
    assert np.array_equal(exposures(quick.creators), exposures(slow.creators))
    assert np.array_equal(everybody(quick), everybody(slow))
