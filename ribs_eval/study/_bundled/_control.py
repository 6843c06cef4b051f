"""Linear policies for two of gymnasium's simulators, which the extra [sim] installs."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ribs_eval._stored import stored_as
from ribs_eval.study._domain import Domain
from ribs_eval.study._evaluation._evaluator import Evaluator

_Result = tuple[float, list[float], dict[str, int]]


@contextlib.contextmanager
def _needs_extra() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ValueError(
            f"This domain needs {error.name}: pip install 'ribs_eval[sim]'."
        ) from error


@stored_as("make_lander")
def _make_lander() -> Any:
    with _needs_extra():
        import Box2D  # noqa: F401
        import gymnasium
    return gymnasium.make("LunarLander-v3")


@stored_as("make_cheetah")
def _make_cheetah(steps: int) -> Any:
    with _needs_extra():
        import gymnasium
        import mujoco
    # MuJoCo 4 calls gymnasium's model file outdated, on stderr and in a log file.
    handler = mujoco.get_mju_user_warning()
    mujoco.set_mju_user_warning(lambda message: None)
    try:
        return gymnasium.make("HalfCheetah-v5", max_episode_steps=steps)
    finally:
        mujoco.set_mju_user_warning(handler)


@stored_as("evaluate_lander")
def _land(solution: np.ndarray, seed: int, env: Any) -> _Result:
    weights = solution.reshape(4, 8)
    state, _ = env.reset(seed=seed)
    total, steps, fastest, impact, over = 0.0, 0, np.inf, None, False
    while not over:
        state, reward, ended, cut, _ = env.step(int(np.argmax(weights @ state)))
        total, steps, over = total + float(reward), steps + 1, ended or cut
        x, speed = float(state[0]), float(state[3])
        fastest = min(fastest, speed)
        if impact is None and (state[6] or state[7]):  # A leg touches the ground.
            impact = [x, speed]
    return total, impact or [x, fastest], {"steps": steps}


@stored_as("evaluate_lander_on_terrain")
def _land_on(env_seed: int, solution: np.ndarray, env: Any) -> _Result:
    return _land(solution, env_seed, env)


@stored_as("evaluate_cheetah")
def _run(solution: np.ndarray, seed: int, env: Any) -> _Result:
    weights = solution.reshape(6, 17)
    state, _ = env.reset(seed=seed)
    model, data = env.unwrapped.model, env.unwrapped.data
    back, front = model.geom("bfoot").id, model.geom("ffoot").id
    total, steps, contacts, over = 0.0, 0, [0, 0], False
    while not over:
        state, reward, ended, cut, _ = env.step(np.tanh(weights @ state))
        total, steps, over = total + float(reward), steps + 1, ended or cut
        # The cheetah's parts collide with the floor only.
        touching = data.contact.geom.ravel().tolist()
        contacts = [contacts[0] + (back in touching), contacts[1] + (front in touching)]
    return total, [count / steps for count in contacts], {}


def lunar_lander(
    dims: Sequence[int] = (50, 50), *, env_seed: int | None = None, executor: Any = None
) -> Domain:
    """Returns pyribs' lunar lander example: land softly, at any place and speed.

    A solution is a 4 × 8 matrix that scores each action from the observation. The
    objective is an episode's return. The measures are the x position and y velocity
    when a leg first touches, or else the last position and the fastest descent.

    Args:
        dims: Cells along the two measures.
        env_seed: Plays every episode with this seed, as pyribs' example does. By
            default each has its own terrain and push, and the domain is stochastic.
        executor: Spreads the episodes of one run, as for :class:`Evaluator`.
    """
    rollout = _land if env_seed is None else partial(_land_on, int(env_seed))
    return Domain(
        Evaluator(rollout, setup=_make_lander, executor=executor),
        solution_dim=4 * 8,
        ranges=[(-1, 1), (-3, 0)],
        dims=dims,
        measure_names=["impact x position", "impact y velocity"],
        stochastic=env_seed is None,
        sigma=1.0,
        qd_score_offset=-600,
    )


def half_cheetah(
    dims: Sequence[int] = (20, 20), *, steps: int = 250, executor: Any = None
) -> Domain:
    """Returns MuJoCo's half cheetah: run fast, with any use of the two feet.

    A solution is a 6 × 17 matrix W, and the action is tanh(W observation). The
    objective is an episode's return. The measures are the shares of the steps in
    which each foot touches the ground. The starting pose is random.

    Args:
        dims: Cells along the two measures.
        steps: The length of an episode. Gymnasium's own is 1,000.
        executor: Spreads the episodes of one run, as for :class:`Evaluator`.
    """
    setup = partial(_make_cheetah, steps)
    return Domain(
        Evaluator(_run, setup=setup, executor=executor),
        solution_dim=6 * 17,
        ranges=[(0, 1), (0, 1)],
        dims=dims,
        measure_names=["back foot contact", "front foot contact"],
        stochastic=True,
        sigma=0.1,
        qd_score_offset=-2 * steps,
    )
