"""Plots for the results pages."""

import numpy as np
from matplotlib.figure import Figure

from .tables import select, values


def curves(rows, domains, styles):
    """Returns a panel for each domain, with the mean and range of ``curve`` over seeds.

    ``styles`` maps each algorithm to the options of its line.
    """
    figure = Figure(figsize=(10, 3), layout="constrained")
    axes = figure.subplots(1, len(domains), squeeze=False)[0]
    lines = {}
    for ax, domain in zip(axes, domains, strict=True):
        on_domain = select(rows, domain=domain)
        budget = on_domain["evaluations"].max()
        for name, style in styles.items():
            scores = values(on_domain, "curve", algorithm=name, evaluations=budget)
            if not len(scores):
                continue
            scores = np.pad(scores, [(0, 0), (1, 0)])
            x = np.linspace(0, budget / 1e3, scores.shape[1])
            (lines[name],) = ax.plot(x, scores.mean(axis=0), **{"lw": 1.2} | style)
            band = scores.min(axis=0), scores.max(axis=0)
            ax.fill_between(x, *band, color=style["color"], alpha=0.15, lw=0)
        ax.set(title=domain, xlabel="Evaluations (thousands)", xlim=0, ylim=0)
        ax.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("QD score per cell")
    names = [name for name in styles if name in lines]
    figure.legend(
        [lines[name] for name in names],
        names,
        loc="outside lower center",
        ncols=len(names),
        frameon=False,
    )
    return figure
