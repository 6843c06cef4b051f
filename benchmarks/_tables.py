"""Tables of ratios beside their targets."""

from ribs_eval import analysis


def markdown(rows):
    """Returns a table from dicts whose values are already Markdown."""
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def ratio_cell(runs, ours, baseline, target=None, metric="auc"):
    """Words the ratio of two algorithms on one domain, in bold if it misses."""
    pair = runs[runs["algorithm"].isin([ours, baseline])]
    found = analysis.compare(pair, baseline).ratios.set_index("metric").loc[metric]
    text = "{ratio:.3f} [{low:.3f}, {high:.3f}]".format_map(found)
    if target is None:
        return text
    text += f" ≥ {target:.2f}"
    return text if found["ratio"] >= target else f"**{text}**"
