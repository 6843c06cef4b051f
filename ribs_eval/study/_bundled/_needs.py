"""Refuses a domain that a bundled algorithm cannot follow."""

from ribs_eval.study._domain import Domain


class UnsuitedError(ValueError):
    """A bundled algorithm cannot follow a domain, or make batches of some size."""


def check_domain(
    name: str,
    domain: Domain,
    *,
    operators: bool = True,
    objects: bool = True,
    categories: bool = True,
) -> None:
    """Raises unless the algorithm ``name`` can search ``domain``.

    The keywords say whether it can use a domain's operators, solutions that are not
    numbers, and measures that are categories.
    """
    others = "Use map_elites or nash_portfolio"
    if domain.operators and not operators:
        raise UnsuitedError(
            f"{name} makes its own offspring, and cannot use the domain's operators. "
            f"{others}, or a Domain without operators."
        )
    if domain.categories is not None and not categories:
        raise UnsuitedError(
            f"{name} needs measures that are numbers, but the domain has categories. "
            f"{others}."
        )
    if domain.x0 is not None:
        return
    found = f"the domain's solution_dtype is {domain.solution_dtype}"
    if not (operators and objects):
        raise UnsuitedError(
            f"{name} needs solutions that are numbers, but {found}. {others}."
        )
    if not domain.operators or domain.initial_solutions is None:
        raise UnsuitedError(
            f"{name} can make up only numbers, but {found}. Give the Domain "
            "initial_solutions and operators."
        )
