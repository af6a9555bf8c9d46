"""A figure beside its target. A miss is shown, and fails nothing."""


def at_least(target, figure, form=",.0f"):
    return _beside(figure, "≥", target, figure >= target, form)


def at_most(target, figure, form=",.0f"):
    return _beside(figure, "≤", target, figure <= target, form)


def _beside(figure, relation, target, is_met, form):
    return f"{figure:{form}} ({'meets' if is_met else '**misses**'} {relation} {target:{form}})"
