"""A name is judged by what its code does."""

# ruff: noqa: E501
import dataclasses
import functools
import json
from pathlib import Path

import pytest

from ribs_eval import _study_format as layout
from ribs_eval import analysis, study

SLOW = """
def rollout(x, seed):
    time.sleep(0.06)
    print(seed, file=open("calls", "a", buffering=1))
    return ? + seed % 5 + NOISE, x[:2]
evaluate, DOMAIN = study.Evaluator(rollout), dict(stochastic=True)
"""
DQD = """
from ribs.emitters import GradientOperatorEmitter
DOMAIN = dict(jacobian=lambda x: ? * np.stack([x, x**2, -x], axis=1))
def mine(domain, seed):
    archive = domain.archive(seed)
    return Scheduler(archive, [GradientOperatorEmitter(archive, x0=domain.x0, sigma=1, sigma_g=1, batch_size=5, seed=seed)])
"""
# Each is run with 1 and then with 2 in place of "?".
CHANGES = {
    "constant": ("domain", "evaluate = lambda x: (? + x[:, 0] ** 2, x[:, :2])"),
    "a millionth": ("domain", "evaluate = lambda x: (9 + ?e-6 + x[:, 0] ** 2, x[:, :2])"),
    "measures": ("domain", "evaluate = lambda x: (x[:, 0] ** 2, x[:, ?-1:?+1])"),
    "one side": ("domain", "evaluate = lambda x: (9 + ? * (x[:, 0] > 0.5), x[:, :2])"),
    "seeded noise": ("domain", "DOMAIN = dict(stochastic=True)\nevaluate = lambda x, seeds: (9 + np.array(seeds) % (? + 5), x[:, :2])"),
    "global noise": ("domain", "evaluate = lambda x: (9 + ? * np.random.rand(len(x)), x[:, :2])"),
    "noise by batch": ("domain", "DOMAIN = dict(stochastic=True)\nevaluate = lambda x, s: (9 + ? * np.random.default_rng(s).random(len(x)), x[:, :2])"),
    "bounds": ("domain", "DOMAIN = dict(lower_bounds=-9, upper_bounds=9 * ?)"),
    "jacobian": ("domain", DQD),
    "step size": ("algorithm", "plain = mine\nmine = lambda d, s: plain(d, s, ?)"),
    "keyword that matters late": ("algorithm", "plain = mine\ndef mine(d, s, patience=1000 * ?): return plain(d, s)"),
    "archive": ("algorithm", "plain = mine\nmine = lambda d, s: plain(dataclasses.replace(d, dims=[6, 6 * ?]), s)"),
    "metric": ("metric", "OPTIONS = dict(metrics={'m': lambda event: ? * event.qd_score})"),
}  # fmt: skip
HARMLESS = {
    "comment": "# ?",
    "start time": "START = time.time() + ?\nplain = evaluate\nevaluate = lambda x: plain(x + 0 * START)",
    "k-d tree": "from scipy.spatial import KDTree\nTREE = KDTree(np.eye(3))  # ?\nevaluate = lambda x: (TREE.query(x)[0], x[:, :2])",
    "archive": "SEEN = GridArchive(solution_dim=3, dims=[?], ranges=[(0, 1)])\nplain = evaluate\nevaluate = lambda x: (len(SEEN), plain(x))[1]",
    "lock": "import threading\nLOCK, plain = threading.Lock(), evaluate  # ?\ndef evaluate(x):\n  with LOCK: return plain(x)",
    "order of a sum": "evaluate = lambda x: (50 - np.abs(x[:, ::3 - 2 * ?] / 7).sum(axis=1), x[:, :2])",
    "new default": "plain = mine\nmine = [0, plain, lambda d, s, sigma=0.5, loud=False: plain(d, s)][?]",
    "keyword of the domain": "plain = evaluate\nevaluate = functools.partial(lambda x, log: plain(x), log='log?')",
    "global noise in both": """
        evaluate = lambda x: (9 + np.random.rand(len(x)), x[:, :2])  # ?
        OPTIONS = dict(callbacks=lambda *key: [lambda event: np.random.rand()])
        class mine:
            def __init__(self, domain, seed): self.result_archive = domain.archive()
            def step(self, evaluate):
                x = np.random.randn(10, 3)
                self.result_archive.add(x, *evaluate(x))
    """,
    "gradients": DQD.replace("?", "1") + "# ?",
    "renamed class and attribute": """
        class Random?:
            def __init__(self, domain, seed):
                self.result_archive, self.rng? = domain.archive(), np.random.default_rng(seed)
            def step(self, evaluate):
                x = self.rng?.normal(size=(10, 3))
                self.result_archive.add(x, *evaluate(x))
        mine = Random?
    """,
}  # fmt: skip


def calls():
    count = len(Path("calls").read_text().split())
    Path("calls").write_text("")
    return count


@pytest.mark.parametrize(("kind", "source"), CHANGES.values(), ids=CHANGES)
def test_an_edit_that_changes_results_is_refused(script, kind, source):
    assert [script(source.replace("?", "1")) for _ in "12"] == [1, 0]
    assert not script.said
    with pytest.raises(ValueError, match=f"another {kind}"):
        script(source.replace("?", "2"))
    assert script(source.replace("?", "2"), on_change="redo") == 1
    assert "Set aside" in script.said[0]
    assert script(source.replace("?", "2"), on_change="redo") == 0
    assert not script.said


@pytest.mark.parametrize("source", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_edit_is_mentioned_once(script, source):
    script(source.replace("?", "1"))
    edited = source.replace("?", "2")
    assert script(edited, on_change="redo", evaluations=90) == 1
    (remark,) = script.said
    assert "source has changed since the last call ('the script'" in remark
    assert script(edited, evaluations=90) == 0
    assert not script.said
    script(edited, evaluations=90, folder="fresh")
    old, new = (analysis.read_study(name)["auc"][0] for name in ["out", "fresh"])
    assert old == pytest.approx(new, rel=1e-12)


@pytest.mark.parametrize(
    ("file", "text", "read"),
    [
        ("weight.txt", "?", "np.loadtxt('weight' + '.txt')"),
        ("helpers.py", "WEIGHT = ?", "__import__('helpers').WEIGHT"),
    ],
)
def test_an_input_of_an_unchanged_script_is_seen(script, file, text, read):
    source = f"evaluate = lambda x: ({read} + x[:, 0] ** 2, x[:, :2])"
    Path(file).write_text(text.replace("?", "1"))
    script(source)
    Path(file).write_text(text.replace("?", "2"))
    with pytest.raises(
        ValueError, match=r"another domain.*solution gave \[.*now gives"
    ):
        script(source)


def test_the_reward_of_a_registered_environment_is_seen(script):
    gymnasium = pytest.importorskip("gymnasium")
    source = """
        import gymnasium
        class Mine(gymnasium.Env):
            def step(self, action): return action[:2], ? + action[0] ** 2
        gymnasium.register("Mine-v0", Mine, disable_env_checker=True, order_enforce=False)
        setup = lambda: gymnasium.make(f"Mine-v{0}")
        evaluate = study.Evaluator(lambda x, env: env.step(x)[::-1], setup=setup)
    """
    script(source.replace("?", "1"))
    with pytest.raises(ValueError, match="another domain"):
        script(source.replace("?", "2"))
    del gymnasium.registry["Mine-v0"]


def test_a_slow_function_is_called_at_most_8_times_and_not_under_keep(script):
    source = SLOW.replace("NOISE", "0")
    script(source.replace("?", "1"), evaluations=12, seeds=2)
    assert calls() == 24
    script(source.replace("?", "1"), evaluations=12, seeds=2)
    assert calls() == 3
    with pytest.raises(ValueError, match="another domain"):
        script(source.replace("?", "2"), evaluations=12)
    assert 3 < calls() <= 8
    script(source.replace("?", "2"), evaluations=12, on_change="keep")
    assert calls() == 0


def test_an_edit_after_a_kept_one_is_seen(script):
    source = CHANGES["constant"][1]
    script(source.replace("?", "1"))
    script(source.replace("?", "2"), on_change="keep")
    with pytest.raises(ValueError, match="another domain"):
        script(source.replace("?", "3"))
    assert script(source.replace("?", "2")) == 0
    assert script(source.replace("?", "2") + "  # A comment.") == 0
    with pytest.raises(ValueError, match="another domain"):
        script(source.replace("?", "3"))


@pytest.mark.parametrize(
    "source",
    [
        "evaluate = lambda x: (np.random.default_rng().random(len(x)), x[:, :2])",
        "RNG = np.random.default_rng()\nevaluate = lambda x: (RNG.random(len(x)), x[:, :2])",
        "plain = mine\nmine = lambda d, s: plain(d, None)",
        "OPTIONS = dict(metrics={'now': lambda event: time.perf_counter()})",
    ],
)
def test_code_that_does_not_repeat_itself_is_kept_with_a_warning(script, source):
    script(source)
    assert script(source, on_change="redo") == 0
    (remark,) = script.said
    assert "does not repeat itself" in remark


def test_a_slow_operator_is_replayed_for_two_batches(script, monkeypatch):
    monkeypatch.setattr("ribs_eval.study._replay._trace._MOST_ALGORITHM_SECONDS", 0.05)
    source = """
        class GaussianEmitter(GaussianEmitter):
            def ask(self):
                time.sleep(0.06)
                print(1, file=open("calls", "a", buffering=1))
                return super().ask()
    """
    script(source)
    assert calls() == 6
    script(source)
    assert calls() == 2


def test_other_results_after_an_upgrade_only_warn(script, monkeypatch):
    source = "evaluate = lambda x: (int(os.environ['N']) + x[:, 0] ** 2, x[:, :2])"
    monkeypatch.setenv("N", "1")
    script(source)
    monkeypatch.setenv("N", "2")
    monkeypatch.setattr("ribs_eval.study._versions._processor", lambda: "Z80")
    assert script(source, on_change="redo") == 0
    (remark,) = script.said
    assert "likely cause is CPU" in remark
    assert script(source) == 0
    assert not script.said
    monkeypatch.setenv("N", "3")
    with pytest.raises(ValueError, match="another domain"):
        script(source)


def test_a_replay_leaves_the_algorithms_own_log_alone(script):
    source = """
        from ribs_eval.tracking import CSVLog, TrackedScheduler
        plain = mine
        mine = lambda d, s: TrackedScheduler(plain(d, s), [CSVLog("log.csv", overwrite=True)])
    """
    script(source, evaluations=400)
    log = Path("log.csv").read_text()
    assert script(source, evaluations=400) == 0
    assert Path("log.csv").read_text() == log


FAILING = """
    SPENT = 0
    def rollout(x):
        global SPENT
        SPENT += 1
        print(1, file=open("calls", "a", buffering=1))
        return (FAULT if SPENT == 45 else WEIGHT + x[0] ** 2), x[:2]
    evaluate = study.Evaluator(rollout)
"""


@pytest.mark.parametrize(
    ("fault", "weight", "paid"), [("1 / 0", 1, 16), ("np.nan", 1, 11), ("1 / 0", 2, 60)]
)
def test_a_failed_run_keeps_its_state_unless_results_change(
    script, fault, weight, paid
):
    with pytest.raises(RuntimeError, match="1 of 1 runs failed"):
        script(
            FAILING.replace("FAULT", fault).replace("WEIGHT", "1"), checkpoint_seconds=0
        )
    calls()
    mended = FAILING.replace("FAULT if SPENT == 45 else WEIGHT", str(weight))
    script(
        mended, checkpoint_seconds=0, on_change="keep" if fault == "np.nan" else "error"
    )
    if fault == "np.nan":  # The batch was whole, so only the result at fault is redone.
        assert calls() == paid
    else:
        assert paid + 3 <= calls() <= paid + 44
        assert ("Set aside" in script.said[0]) == (weight == 2)
        assert len(list(Path("out").glob("replaced/*.running"))) == (weight == 2)


def test_a_first_batch_of_nan_is_not_met_again(script):
    source = "evaluate = study.Evaluator(lambda x: (?, x[:2]))"
    options = {"checkpoint_seconds": 0, "on_change": "keep"}
    with pytest.raises(study.FailedRuns, match="not a number"):
        script(source.replace("?", "np.nan"), **options)
    assert script(source.replace("?", "1"), **options) == 1


def test_an_edit_is_seen_within_the_first_batch(script):
    source = FAILING.replace("45", "6").replace("FAULT", "interrupt()")
    source += "    def interrupt(): raise KeyboardInterrupt\n"
    with pytest.raises(KeyboardInterrupt):
        script(source.replace("WEIGHT", "1"), checkpoint_seconds=0)
    with pytest.raises(ValueError, match="another domain"):
        script(FAILING.replace("FAULT if SPENT == 45 else WEIGHT", "2"))


@pytest.mark.parametrize("finished_before", [False, True])
def test_a_mistyped_budget_can_be_taken_back(script, finished_before):
    source = """
        def stop(event):
            if event.evaluations == 200: raise KeyboardInterrupt
        OPTIONS = dict(callbacks=lambda *key: [stop], checkpoint_seconds=0)
    """
    if finished_before:
        script(source, evaluations=100)
    with pytest.raises(KeyboardInterrupt):
        script(source, evaluations=1_000_000)
    assert script(source, evaluations=100) == (not finished_before)
    (remark,) = script.said
    assert "1 run with 190 evaluations" in remark
    assert analysis.read_study("out")["evaluations"].tolist() == [100]
    assert json.loads(Path("out/manifest.json").read_text())["evaluations"] == {
        "d": 100
    }


def test_a_raised_revision_of_bundled_code_is_a_change(run, monkeypatch):
    run(seeds=1, evaluations=10)
    monkeypatch.setattr(
        "ribs_eval.study._replay._definition.REVISIONS", {"map_elites": 2}
    )
    with pytest.raises(
        ValueError, match="revision of the bundled code was 1 and is now 2"
    ):
        run(seeds=1, evaluations=10)


def test_an_edited_operator_costs_only_the_runs_on_its_domain(run):
    def domains(step):
        operators = {"add": lambda parent, mate, rng: parent + step * rng.random(6)}
        plain = study.sphere(6, (8, 8))
        return {"plain": plain, "own": dataclasses.replace(plain, operators=operators)}

    small = {"small": functools.partial(study.map_elites, batch_size=10)}
    options = {"algorithms": small, "seeds": 1, "evaluations": 30}
    assert [run(domains=domains(1), **options) for _ in "12"] == [2, 0]
    with pytest.raises(ValueError, match="another domain named 'own': with its oper"):
        run(domains=domains(2), **options)
    with pytest.warns(UserWarning, match="Set aside.*: 1 run with 30"):
        assert run(domains=domains(2), on_change="redo", **options) == 1
    options["algorithms"] = {"small": functools.partial(small["small"], batch_size=5)}
    assert run(domains=domains(2), on_change={"small": "keep"}, **options) == 0
    assert run(domains=domains(2), **options) == 0


DRAWS = """
class mine:
    def __init__(self, domain, seed): self.result_archive = domain.archive()
    def step(self, evaluate):
        x = np.reshape([ord(letter) / 60 - 1 for letter in LETTERS], (-1, 3))
        self.result_archive.add(x, *evaluate(x))
"""


def test_drawing_from_a_set_of_strings_is_no_change(script, monkeypatch):
    monkeypatch.delenv("PYTHONHASHSEED", raising=False)
    source = DRAWS.replace("LETTERS", "set('abcdefghijkl')")
    script(source, jobs=2, evaluations=8)
    assert script(source + "# A comment.", evaluations=8, on_change="redo") == 0
    doubt, _ = script.said  # The other is on the comment.
    assert "does not repeat itself in a new process" in doubt


def test_a_list_in_another_order_is_no_change_of_an_unedited_script(
    script, monkeypatch
):
    source = DRAWS + "LETTERS = list(os.environ['ORDER'])"
    monkeypatch.setenv("ORDER", "abcdef")
    script(source)
    monkeypatch.setenv("ORDER", "fedcba")
    with pytest.raises(ValueError, match="another algorithm"):
        script(source)
    monkeypatch.setattr(
        "ribs_eval.study._user_code._variables.hash", len, raising=False
    )
    assert script(source, on_change="redo") == 0
    assert "does not repeat itself in a new process" in script.said[0]
    with pytest.raises(ValueError, match="another algorithm"):
        script(source + "[::1]")


def test_elites_that_the_algorithm_scored_are_checked_by_their_measures(script):
    source = """
        evaluate = lambda x: (np.zeros(len(x)), ? * x[:, :2])
        class Scheduler(Scheduler):
            def tell(self, zeros, measures): super().tell(zeros + 1, measures)
    """
    script(source.replace("?", "1"), checkpoint_seconds=None)
    (path,) = Path("out").glob("runs/*")
    summary, arrays = layout.read_run(path, None)
    del arrays["replay"]  # As in format 2.
    path.write_bytes(layout.encode_run(summary, arrays))
    assert script(source.replace("?", "1"), on_change="redo") == 0
    with pytest.raises(ValueError, match="another domain"):
        script(source.replace("?", "2"))
