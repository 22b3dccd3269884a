"""VoIDP-SCP: the optimal conditional plan for one section of a chain (Chen et al., 2011).

The paper assumes that an answer reveals the state. Nodes are numbered from the section's left
end, 0, to its right end, `size`; both are observed and earn no reward.
"""

from collections.abc import Generator

import numpy as np
from numba import njit

_TIE = 1e-9  # rewards closer than this are equal, so rounding never decides a plan


class Section:
    """The reward curve and plans of the nodes between two observed ones.

    `rise[u]` and `fall[u]` are the probabilities of leaving 0 and 1 on the step from node u to
    u + 1. Take them from a chain conditioned on the cheap features, and equations 4 and 5 become
    21 and 22. Budgets are solved as they are asked for.
    """

    def __init__(self, rise: np.ndarray, fall: np.ndarray, left: int, right: int) -> None:
        rise, fall = np.asarray(rise, float), np.asarray(fall, float)
        if rise.ndim != 1 or rise.shape != fall.shape or not len(rise):
            raise ValueError(f"expected two equal rows of steps, not {rise.shape} and {fall.shape}")
        both = np.concatenate((rise, fall))
        if len(bad := both[~((both >= 0) & (both <= 1))]):
            raise ValueError(f"a probability must lie between 0 and 1, not {bad[0]}")
        if left not in (0, 1) or right not in (0, 1):
            raise ValueError(f"the end states must be 0 or 1, not {left} and {right}")
        self.size, self.ends = len(rise), (int(left), int(right))
        self._steps = np.ascontiguousarray(rise), np.ascontiguousarray(fall)
        self._curve: list[float] = []
        self._tables: tuple[np.ndarray, np.ndarray] | None = None
        self._solved = 0

    @classmethod
    def whole(cls, rise: np.ndarray, fall: np.ndarray) -> "Section":
        """A chain with no observed ends, between two independent dummy nodes (section 2.5).

        `rise[0]` is the prior of the first state, so sample t is node t + 1.
        """
        return cls(np.append(rise, 0.5), np.append(fall, 0.5), 0, 0)

    @property
    def most_calls(self) -> int:
        return self.size - 1

    def reward(self, budget: int) -> float:
        """J(budget): the expected reward of the best plan."""
        if budget < 0:
            raise ValueError(f"a budget cannot be negative: {budget}")
        budget = min(budget, self.most_calls)
        if budget >= len(self._curve):
            _, value = self._solve(budget)
            self._curve = value[0, self.size, *self.ends, : budget + 1].tolist()
        return self._curve[budget]

    def increment(self, budget: int) -> float:
        """Equation 8, in single precision so that equal increments tie."""
        return float(np.float32(round(self.reward(budget) - self.reward(budget - 1), 7)))

    def forget(self) -> None:
        """Free the tables, which are large, and keep the curve."""
        self._tables, self._solved = None, 0

    def plan(self, budget: int) -> Generator[int, int, None]:
        """Yields each node to observe, and must be sent its state."""
        budget = min(budget, self.most_calls)
        reach, value = self._solve(budget)
        self.forget()
        pending = [(0, self.size, *self.ends, budget)]
        while pending:
            a, b, xa, xb, k = pending.pop()
            _, j = _best_node(reach, value, a, b, xa, xb, k)
            if j >= 0:
                x = yield j
                _, left = _best_division(value, a, j, b, xa, x, xb, k)
                pending += [(j, b, x, xb, k - 1 - left), (a, j, xa, x, left)]

    def _solve(self, budget: int) -> tuple[np.ndarray, np.ndarray]:
        if self._tables is None:
            reach = _reach(*self._steps)
            self._tables, self._solved = (reach, _unobserved_rewards(reach)), 0
        reach, value = self._tables
        if budget >= value.shape[-1]:
            room = min(max(budget, 2 * self._solved), self.most_calls) + 1
            grown = np.empty((*value.shape[:-1], room))
            grown[..., : value.shape[-1]] = value
            value = grown
            self._tables = reach, value
        for k in range(self._solved + 1, budget + 1):
            _solve_budget(reach, value, k)
            self._solved = k
        return self._tables


@njit(cache=True)
def _reach(rise: np.ndarray, fall: np.ndarray) -> np.ndarray:
    """[a, b, xa, xb] = P(X_b = xb | X_a = xa), for a <= b."""
    nodes = len(rise) + 1
    reach = np.zeros((nodes, nodes, 2, 2))
    for a in range(nodes):
        for xa in range(2):
            reach[a, a, xa, xa] = 1.0
            for b in range(a + 1, nodes):
                absent, present = reach[a, b - 1, xa, 0], reach[a, b - 1, xa, 1]
                reach[a, b, xa, 0] = absent * (1 - rise[b - 1]) + present * fall[b - 1]
                reach[a, b, xa, 1] = absent * rise[b - 1] + present * (1 - fall[b - 1])
    return reach


@njit(cache=True, inline="always")
def _present(reach: np.ndarray, a: int, j: int, b: int, xa: int, xb: int) -> float:
    """P(X_j = 1 | X_a = xa, X_b = xb); 0 if the ends cannot occur together."""
    both = reach[a, b, xa, xb]
    return reach[a, j, xa, 1] * reach[j, b, 1, xb] / both if both > 0 else 0.0


@njit(cache=True)
def _unobserved_rewards(reach: np.ndarray) -> np.ndarray:
    """[a, b, xa, xb, 0] = J_a:b(xa, xb; 0): equations 5 and 22, with equation 1's reward."""
    nodes = len(reach)
    value = np.zeros((nodes, nodes, 2, 2, 1))
    for a in range(nodes):
        for b in range(a + 2, nodes):
            for xa in range(2):
                for xb in range(2):
                    for j in range(a + 1, b):
                        value[a, b, xa, xb, 0] += abs(2 * _present(reach, a, j, b, xa, xb) - 1)
    return value


@njit(cache=True, inline="always")
def _best_division(
    value: np.ndarray, a: int, j: int, b: int, xa: int, x: int, xb: int, k: int
) -> tuple[float, int]:
    """The innermost maximum of equations 4 and 21, and its l. Neither side gets more than fits."""
    most = min(k - 1, j - a - 1)
    best, best_left = -1.0, 0
    for left in range(min(max(k - (b - j), 0), most), most + 1):
        total = value[a, j, xa, x, left] + value[j, b, x, xb, k - 1 - left]
        if total > best + _TIE:
            best, best_left = total, left
    return best, best_left


@njit(cache=True)
def _best_node(
    reach: np.ndarray, value: np.ndarray, a: int, b: int, xa: int, xb: int, k: int
) -> tuple[float, int]:
    """J_a:b(xa, xb; k) by equations 4 and 21, and the node to observe, or -1 for none."""
    best, best_node = value[a, b, xa, xb, 0], -1
    for j in range(a + 1, b if k else a):
        p = _present(reach, a, j, b, xa, xb)
        if_absent, _ = _best_division(value, a, j, b, xa, 0, xb, k)
        if_present, _ = _best_division(value, a, j, b, xa, 1, xb, k)
        total = 1 + (1 - p) * if_absent + p * if_present
        if total > best + _TIE:
            best, best_node = total, j
    return best, best_node


@njit(cache=True)
def _solve_budget(reach: np.ndarray, value: np.ndarray, k: int) -> None:
    """Fill in budget k from the smaller ones."""
    for a in range(len(reach)):
        for b in range(a + 1, len(reach)):
            for xa in range(2):
                for xb in range(2):
                    if k >= b - a - 1:  # every node can be observed
                        value[a, b, xa, xb, k] = b - a - 1
                    else:
                        value[a, b, xa, xb, k] = _best_node(reach, value, a, b, xa, xb, k)[0]
