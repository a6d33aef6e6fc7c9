"""Reading an interaction file for a start: one row for each pair, and the counts of all its rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from abm.data.interactions import Interactions
from abm.data.loading import with_creators
from abm.data.log_counts import LogCounts
from abm.data.reader import Reading, inspect_interactions
from abm.data.repeats import REASONS
from abm.settings.data_keys import DataSettings


def load_counted(settings: DataSettings, users: int | None, creators: int) -> tuple[Interactions, LogCounts]:
    """What `load_interactions` gives, and the counts of its users and creators."""
    assert settings.interactions
    reading = inspect_interactions(settings.interactions, settings)
    kept = with_creators(reading.interactions, settings, users, creators)
    counts = LogCounts.of(kept.users, kept.items, kept.liked, len(kept.user_ids), len(kept.item_ids))
    merged = sum(reading.left_out.get(reason, 0) for reason in REASONS.values())
    counts = replace(counts, repeat_share=merged / (merged + len(reading.interactions.users)))
    if settings.item_creators or not counts.is_once_only:
        counts = _of_every_row(reading, settings, kept) or replace(counts, repeat_share=None)
    return kept, replace(counts, repeat_share=None) if _holds_counts(reading) else counts


def _holds_counts(reading: Reading) -> bool:
    """Whether one row stands for several plays or clicks."""
    rule = reading.like_rule
    return rule is not None and rule.repeats == "any_like" and rule.scale[0] >= 0 and rule.scale[1] > 1


def _of_every_row(reading: Reading, settings: DataSettings, kept: Interactions) -> LogCounts | None:
    history = with_creators(reading.every_row, settings, repeats=True)
    users = pd.Index(kept.user_ids).get_indexer(pd.Index(history.user_ids))[history.users]
    creators = pd.Index(kept.item_ids).get_indexer(pd.Index(history.item_ids))[history.items]
    known = (users >= 0) & (creators >= 0)
    if len(np.unique(users[known])) < len(kept.user_ids) or not history.liked[known].any():
        return None
    sizes = len(kept.user_ids), len(kept.item_ids)
    return LogCounts.of(users[known], creators[known], history.liked[known], *sizes)
