"""How a study's runs were made and judged, in words."""

from abm.analysis import heaps
from abm.analysis.checks.trials import TOLERATED
from abm.analysis.checks.within_a_trial import WANTED_POWER
from abm.analysis.comparisons import MINOR_WEIGHT, NEGLIGIBLE
from abm.analysis.endings import LOOSELY_ALIGNED
from abm.analysis.folder import ResultFolder
from abm.run.catalogue import POLARIZED
from abm.visualizations.report.methods.rules import values_words
from abm.visualizations.words.calibration_names import range_words
from abm.visualizations.words.key_phrases import value_words
from abm.visualizations.words.prose import counted, join_words

_ENDINGS = (
    "Users or creators are on one side when Lin et al.'s measure is above 0.5 and their division is under a "
    f"quarter of it, and near consensus when that measure also reaches {POLARIZED}. Otherwise they are in "
    f"two opposite camps from {POLARIZED}, in two loose camps from {LOOSELY_ALIGNED}, and scattered below "
    "that. Consensus is everybody within record.radius of one point."
)
_FLAT_ENDINGS = (
    f"A heap is at least {heaps.SMALLEST_HEAP:.0%} of the users, or of the creators, within "
    f"{heaps.RADII[0]:.0%} of the scale's length from one of them. Heaps are taken from the largest down, "
    f"with centres at least {heaps.RADII_APART} such radii apart. If they hold under "
    f"{heaps.HELD_BY_HEAPS:.0%} of the agents, a radius of {heaps.RADII[1]:.0%} is tried, and if that fails "
    f"too the agents are scattered. This uses up to {heaps.MOST_AGENTS} agents of the snapshot at a run's "
    "end or, without one, of the founders who are still there. Consensus is everybody within record.radius "
    "times half the scale's length of their mean."
)
_TRIAL = (
    "A trial treats just its share of the units that are there when it begins, and at least one. Its "
    "outcomes are those of the users who are there then. With T and U the mean outcomes of the treated and "
    "the untreated, the estimate is T − U. The launch is the mean when all are treated minus that when "
    "nobody is, and the bias is the estimate minus the launch. The direct effect is T minus the same users' "
    "mean when nobody is treated, and the spillover is the same for U. The power is the share of runs in "
    "which Student's t test on the units' means, within that run, has p < 0.05. The users needed for a power "
    f"of {WANTED_POWER:.0%} follow from the estimate and the variances within runs, if those stay the same "
    f"on a larger platform. A trial misleads if its bias is over {TOLERATED:.0%} of the launch, and passes "
    "Holm's test at 5% among the biases of the leading outcome, or of all the others."
)
_DESIGNS = {
    "clusters": "Clusters come from cutting the users in two again and again: by their place in the network "
    "of friends or, without one, by their tastes.",
    "creators": "A creator's audience is the users whose tastes it suits best when the trial begins.",
}
_ROBUSTNESS = (
    "The study is repeated at {} of its assumptions from a Sobol sequence, with two fresh runs of each "
    "version at each. The assumption that turns an effect is the one that, cut at one value, best tells the "
    "settings with the effect's direction from the others. It is named only if it beats the best cuts of "
    "shuffled outcomes, by Holm's test at 5% over the effects."
)


def procedure(data: ResultFolder) -> list[tuple[str, str]]:
    """A heading and a text for each paragraph."""
    paragraphs = [("Design", _design(data))]
    if trial := data.manifest.get("trial"):
        used = [design for design, _ in trial["arms"].values()]
        paragraphs.append(("Trial", " ".join([_TRIAL, *(_DESIGNS[x] for x in _DESIGNS if x in used)])))
    else:
        paragraphs.append(("Endings", _FLAT_ENDINGS if data.scale else _ENDINGS))
    if plan := data.manifest.get("robustness"):
        ranges = "; ".join(f"{key}, {range_words(given)}" for key, given in plan["ranges"].items())
        method = _ROBUSTNESS.format(counted(len(plan["settings"]), "setting"))
        paragraphs.append(("Robustness", f"{method} The ranges are: {ranges}."))
    return paragraphs


def _design(data: ResultFolder) -> str:
    cells, manifest = data.cells, data.manifest
    made, theories = len({name for *_, name in data.runs()}), len(cells.theories)
    versions = len(cells.distinct(range(len(cells) // max(1, theories))))
    repeated = f" under each theory of behaviour ({join_words(cells.theories, most=99)})" if theories else ""
    release = join_words(dict.fromkeys(each.get("dualdrift", "") for each in manifest["versions"]))
    text = (
        f"The study has {counted(versions, 'version')} of the platform and "
        f"{counted(manifest['replicates'], 'run')} of each{repeated}. In all, {counted(made, 'run')} "
        f"finished, with DualDrift {release} and the seed {value_words(data.settings.shared['seed'])}."
    )
    analysis = manifest["sensitivity"]
    if analysis:
        ranges = [f"{key} from {low:g} to {high:g}" for key, (low, high) in data.settings.ranges.items()]
        return (
            f"{text} {analysis['method'].capitalize()}'s method, through SALib, varies "
            f"{join_words(ranges, most=99)}. Its indices are for the mean over a version's runs, with "
            "bootstrapped 95% intervals."
        )
    for key in cells.keys:
        text += f" The key {key} is {values_words(cells.table[key].unique().tolist())}."
    if cells.controls:
        text += (
            " Run r of every version has the same random draws, so a difference between two versions is "
            "the mean of the differences between paired runs."
        )
    if manifest["replicates"] > 1 and manifest.get("trial"):
        text += " Intervals are Student's at 95% or, for the power, Clopper and Pearson's."
    elif manifest["replicates"] > 1:
        text += (
            " Intervals are Student's, at 95%, each by itself, and that of a level is cut off where its "
            "measure's range ends. A difference is called clear if it is at least "
            f"{NEGLIGIBLE:.5f} and passes Holm's test at 5% in its family: all comparisons of the leading "
            "measure, or all those of the other measures. Comparisons that the report would not lead with "
            f"have a weight of {MINOR_WEIGHT} in that test."
        )
        if data.scale:
            text += " For a position or a distance, that least difference is in halves of the scale's length."
    if data.periods:
        text += " A measure that counts visits is taken over the judged period as a whole."
    if data.draws_from_a_survey and manifest["replicates"] > 1:
        text += (
            " The variance that drawing the users causes is found by a linear regression of the runs on "
            "their users' mean and variance on each axis. It is rescaled to the survey's effective size, "
            "and added whole to the variance of the mean."
        )
    if data.draws_from_a_fit and manifest["replicates"] > 1:
        text += (
            " The variance that the draws from the fit cause is found by a linear regression of the runs on "
            "their draws, and is added whole to the variance of the mean."
        )
    if data.draws_from_a_calibration and manifest["replicates"] > 1:
        text += (
            " The variance that the draws from the calibration cause is found by a regression of the runs on "
            "each drawn value's rank and its square, and is added whole to the variance of the mean."
        )
    if theories:
        text += " Every difference is taken within one theory."
    return text
