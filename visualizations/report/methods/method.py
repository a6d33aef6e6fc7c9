"""A study's method, as paragraphs that can go into a paper."""

from collections import defaultdict
from collections.abc import Sequence

from abm.analysis.folder import ResultFolder
from abm.settings.key_declaration import LIN, OURS, ZHANG
from abm.visualizations.report.methods.design_words import procedure
from abm.visualizations.report.methods.rules import Difference, Rule, rules_by_theory
from abm.visualizations.words.prose import join_words, quoted

_REFERENCES = {
    LIN: f"{LIN}. User-Creator Feature Polarization in Recommender Systems with Dual Influence. NeurIPS. "
    "arXiv 2407.14094.",
    ZHANG: f"{ZHANG}. Understanding and Improving Adversarial Collaborative Filtering for Robust "
    "Recommendation. NeurIPS. arXiv 2410.22844.",
    "Carbonell and Goldstein": "Carbonell and Goldstein (1998). The use of MMR, diversity-based reranking "
    "for reordering documents and producing summaries. SIGIR.",
    "Deffuant et al.": "Deffuant, Neau, Amblard and Weisbuch (2000). Mixing beliefs among interacting "
    "agents. Advances in Complex Systems.",
    "DeGroot": "DeGroot (1974). Reaching a consensus. Journal of the American Statistical Association.",
    "Friedkin and Johnsen": "Friedkin and Johnsen (1990). Social influence and opinions. Journal of "
    "Mathematical Sociology.",
    "Hron et al.": "Hron, Krauth, Jordan, Kilbertus and Dean (2023). Modeling content creator incentives on "
    "algorithm-curated platforms. ICLR.",
    "Jager and Amblard": "Jager and Amblard (2005). Uniformity, bipolarization and pluriformity captured as "
    "generic stylized behavior with an agent-based simulation model of attitude change. Computational and "
    "Mathematical Organization Theory.",
}


def method(data: ResultFolder) -> list[tuple[str, str]]:
    """A heading and a text for each paragraph."""
    first, differences = rules_by_theory(data)
    by_heading = defaultdict(list)
    for rule in first.rules:
        by_heading[rule.heading].append(rule)
    paragraphs = [(heading, _by_source(rules)) for heading, rules in by_heading.items()]
    if differences:
        paragraphs.append(("Theories", how_theories_are_told(data)))
    for theory, difference in differences.items():
        told = " ".join(filter(None, [_by_source(difference.new), what_is_dropped(difference)]))
        paragraphs.append((f"Under {theory}", told))
    paragraphs += procedure(data)
    paragraphs.append(("Sources", " ".join(references(" ".join(text for _, text in paragraphs)))))
    return [(heading, text) for heading, text in paragraphs if text]


def how_theories_are_told(data: ResultFolder) -> str:
    return (
        f"The rules above are those of {next(iter(data.parts))}. Each other theory keeps them, except where "
        "a rule of its own below says otherwise."
    )


def what_is_dropped(difference: Difference) -> str:
    if not difference.dropped:
        return "" if difference.new else "The rules are the same."
    listed = join_words((quoted(rule.text.removesuffix(".")) for rule in difference.dropped), most=99)
    return f"It does without {listed}."


def references(text: str) -> list[str]:
    """The works that the text cites."""
    return [work for name, work in _REFERENCES.items() if name in text]


def _by_source(rules: Sequence[Rule]) -> str:
    texts = defaultdict(list)
    for rule in rules:
        texts[rule.source].append(rule.text)
    parts = []
    for source in sorted(texts, key=lambda source: (not source, source == OURS)):
        opening = f"Specific to {OURS}:" if source == OURS else source and f"Following {source}:"
        for_some_arms_last = sorted(texts[source], key=lambda text: bool(source) and text.startswith("In “"))
        parts += [opening, *for_some_arms_last]
    return " ".join(filter(None, parts))
