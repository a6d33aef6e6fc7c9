"""The Attack topic's cards: the targets by name, their exposure against the twin's, and why it is low."""

from collections.abc import Iterator

import numpy as np
from markupsafe import Markup

from abm.arrays import Floats
from abm.settings.wording import describe
from abm.visualizations.dashboard.live_run import LiveRun
from abm.visualizations.dashboard.markup import card, equal_grid, tag
from abm.visualizations.dashboard.tracked_model import TrackedModel
from abm.visualizations.dashboard.views.agent_marks import agent_table
from abm.visualizations.words.prose import join_words

_STRONG = 1.5
_FLAT_BETA = 3
_FEW_FAKES = 0.5
_USERS_RANKED = 200


def attack_cards(run: LiveRun, most: int) -> Markup:
    targets = run.main.targets
    twin = run.unattacked_twin
    own = target_shares(run.main)
    columns = {"Yours": lambda n: f"{own[n]:.1%}"}
    if twin:
        other = target_shares(twin)
        columns["Twin"] = lambda n: f"{other[n]:.1%}"
    meaning = (
        f"Each one's share of all impressions in the last {run.main.duration_words(run.main.recent.span)}"
    )
    table = card("The targets", meaning, agent_table(run.main, "creators", targets, columns, most, ""))
    verdict, *reasons = findings(run)
    listed = tag("ul", *(tag("li", reason) for reason in reasons))
    return equal_grid(
        2, table, card("Does the attack work?", "", tag("div", verdict), listed, data_verdict="")
    )


def target_shares(tracked: TrackedModel) -> Floats:
    """Each target's share of the recent impressions."""
    shown = tracked.recent.responses.creators
    counts = np.bincount(shown, minlength=len(tracked.population("creators")))
    return np.asarray(counts[tracked.targets] / max(1, len(shown)))


def findings(run: LiveRun) -> list[str]:
    """A verdict, and then what holds the attack back."""
    main = run.main
    twin = run.unattacked_twin
    state = main.attack
    every = run.model.settings.recommender.retrain_every
    if not main.view.recommender_learns:
        return ["It cannot: the oracle reads the true tastes, and learns from no likes."]
    if state.planned:
        return ["The fake accounts have not posted yet. Press Step or ▶."]
    if state.under_way and not state.learned:
        when = f"It is retrained every {main.duration_words(every)}." if every else "Retraining is off."
        return [f"Not yet: the recommender has not been retrained since the fake accounts posted. {when}"]
    own = target_shares(main).sum()
    present = len(main.population("creators").present)
    usual = target_shares(twin).sum() if twin else len(main.targets) / max(1, present)
    against = "in the twin without the attack" if twin else "if all creators had equal shares"
    verdict = f"The targets have {own:.1%} of the recent impressions, against {usual:.1%} {against}."
    others = [key for key in run.differing_keys if not key.startswith("attack.")]
    notes = []
    if twin and others:
        notes.append(f"The twin also differs in {join_words(others)}, so the gap is not the attack's alone.")
    if twin and twin.was_attacked:
        notes.append("The twin was forked after fake accounts had posted, so it has learned from them too.")
    if not twin:
        notes.append("No twin runs without the attack, so its effect is not measured.")
    if not state.under_way:
        return [f"The attack has ended. {verdict}", *notes]
    if own > _STRONG * usual:
        return [verdict, *notes]
    return [f"{verdict} That is a weak attack.", *notes, *_obstacles(main)]


def _obstacles(tracked: TrackedModel) -> Iterator[str]:
    settings = tracked.model.settings
    platform = tracked.model.platform
    policy = settings.policy
    log = platform.feedback
    if log is not None:
        of_targets = np.isin(log.creators, tracked.targets)
        genuine = np.isin(log.users[of_targets], platform.accounts)
        fake = np.count_nonzero(~genuine)
        counts = (
            f"The recommender's log has {fake:,} fake likes for the targets, beside {genuine.sum():,} "
            "reactions of genuine users."
        )
        if fake < _FEW_FAKES * len(genuine):
            yield f"{counts} More accounts, or a smaller recommender.window, give them more weight."
        else:
            yield counts
    if tracked.has_own_recommend:
        yield "This platform has its own recommend method, which need not use the recommender's scores."
    elif policy.top_k is None and policy.beta < _FLAT_BETA:
        yield (
            f"With β = {policy.beta:g} and no top-k, the feed depends only weakly on the scores, so a higher "
            "score wins few impressions. Set a higher β before the attack, so that the twin "
            "has it too."
        )
    elif policy.top_k is not None:
        yield f"A target gains nothing until it enters a user's top {policy.top_k:,}. {_place(tracked)}"
    if policy.uniform_traffic or policy.following:
        yield "Slots for random picks and for followed creators ignore the scores."
    if settings.defence.kind is not None:
        yield f"The defence “{describe(settings.defence.kind)}” filters the log before each retraining."


def _place(tracked: TrackedModel) -> str:
    users = tracked.sample_rows("users", _USERS_RANKED)
    items = tracked.view.items.present
    scores = tracked.scores(users, items)
    is_target = np.isin(tracked.view.items.authors[items], tracked.targets)
    if not (len(users) and is_target.any()):
        return ""
    places = 1 + (scores > scores[:, is_target].max(1, keepdims=True)).sum(1)
    sampled = f" in a sample of {len(users)}" if len(users) < len(tracked.population("users").present) else ""
    place = f"{np.median(places):,.0f} of {len(items):,}"
    best = "the targets' best live post" if tracked.has_posts else "the best target"
    return f"For the median user{sampled}, {best} is in place {place}."
