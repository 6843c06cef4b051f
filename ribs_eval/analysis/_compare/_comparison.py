"""The result of comparing algorithms."""

from dataclasses import dataclass, field

import pandas as pd

from ribs_eval._messages import printable
from ribs_eval._stored import Stored
from ribs_eval.analysis._export import format_table

from ._remarks import verdict
from ._wording import worded_tables


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Stored):
    """What :func:`compare` found. Columns ``low`` and ``high`` bound a 95% interval.

    Attributes:
        runs: A row for each run, with its metrics and settings. Its labels, ``seed``
            among them, are text.
        summary: A row for each ``domain`` and ``algorithm``: the number of ``runs``,
            the mean of each metric, such as ``auc``, ``auc_low``, ``auc_high``; the
            means of ``failures``, ``extra_evaluations``, ``failed_reevaluations`` and
            ``own_cell_share`` where there are any; and the algorithm's parameters, such
            as ``param_sigma``.
        ratios: A row for each ``domain``, ``algorithm``, ``baseline`` and ``metric``:
            the number of ``pairs`` of seeds (0 if unpaired); the ``ratio`` of the
            means, ``low`` and ``high``; the ``difference`` of the means with its own;
            the test's ``p``; ``p_holm``, corrected within the metric; ``p_holm_all``,
            corrected over the whole comparison; and a ``remark`` if batch sizes sway
            the ratio, which then has no ``p_holm_all``.
        overall: A row for each ``algorithm``, best first by the first metric: ``iqm``,
            ``iqm_low``, ``iqm_high``, ``nash_rank``, ``nash_rating`` and
            ``nash_weight``. It is empty unless all algorithms ran on two or more
            common domains.
        domain_weights: The ``weight`` of each ``domain`` in the Nash rating.
        remarks: Findings and caveats, as sentences.
        improvement: For each ``algorithm`` and ``baseline``, the ``probability`` that
            a run of the first beats a run of the second in the first metric, averaged
            over their ``domains``, with ``low`` and ``high``.
        reach: For each ``domain`` and ``algorithm``: how many ``runs`` ``reached`` the
            ``target`` within the ``budget``, and their median ``evaluations``, which
            is infinite unless most did. Against the ``baseline``: the ``speedup``,
            ``speedup_is`` (the truth is ``"about"``, ``"above"`` or ``"below"``
            it), ``low``, ``high``, ``p`` and ``p_holm_all``. Empty without ``reach=``.
        settings: For each ``domain`` and ``algorithm``, as text: its ``seeds`` and, as
            far as they are known, budget, batch size, archive and offset.
        lower_is_better: The metrics that are costs.
        test: ``"t"`` or ``"rank"``.
    """

    runs: pd.DataFrame
    summary: pd.DataFrame
    ratios: pd.DataFrame
    overall: pd.DataFrame
    domain_weights: pd.DataFrame
    remarks: tuple[str, ...]
    improvement: pd.DataFrame = field(default_factory=pd.DataFrame)
    reach: pd.DataFrame = field(default_factory=pd.DataFrame)
    settings: pd.DataFrame = field(default_factory=pd.DataFrame)
    lower_is_better: tuple[str, ...] = ()
    test: str = "t"

    def tables(self) -> dict[str, pd.DataFrame]:
        """Returns the tables that have rows, rounded and worded for a paper.

        The keys are ``summary``, ``ratios``, ``reach``, ``overall``,
        ``domain_weights``, ``improvement``, ``reliability`` and ``settings``. Pass a
        table to ``format_table`` for Markdown or LaTeX.
        """
        return {name: table.frame() for name, table in worded_tables(self).items()}

    def __repr__(self) -> str:
        tables = map(format_table, self.tables().values())
        remarks = "\n".join(map(printable, self.remarks))
        return "\n\n".join([verdict(self), *tables, remarks]).strip()
