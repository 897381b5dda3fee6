"""A certificate's groups as a table, and its missed classes in words."""

from alice_viz.competence.settings import shown_epsilon
from alice_viz.pipeline.certificate import Certificate
from alice_viz.text import percent


def group_cells(certificate: Certificate) -> list[list[str]]:
    """The header, and a line for each group."""

    def shown(share: float | None) -> str:
        return "no rows" if share is None else percent(share)

    lines = [
        [group["group"], "not certified, so not trusted", "", ""]
        if group["epsilon"] is None
        else [group["group"], shown_epsilon(group["epsilon"]), shown(group["coverage"]), shown(group["observed_risk"])]
        for group in certificate.groups
    ]
    return [[str(certificate.by), "epsilon", "trusted", "of those, failed"], *lines]


def missed_words(certificate: Certificate) -> str:
    return " ".join(
        f"{percent(share)} of the true {name!r} are trusted and wrong."
        for name, share in certificate.observed_missed.items()
    )
