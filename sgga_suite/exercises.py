"""Tell a student whether an answer is right, without saying what the right one is."""

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from IPython.display import display
from numpy.typing import ArrayLike

DECIMALS = 2  # to which numbers must be right: a hand calculation reaches it, and a guess does not


class _Unanswered(Exception):
    pass


def check(answer: Any, key: str | Callable[[Any], Any], hint: str) -> None:
    """`key` is the right answer's `fingerprint`, or a function that tests an answer.

    An answer that is `...`, holds it or returns it has not been given yet. No verdict stops the notebook.
    """
    try:
        answer = _given(answer)
        is_right = key(answer) if callable(key) else fingerprint(answer) == key
        verdict = "right" if is_right else "wrong"
    except _Unanswered:
        verdict = "open"
    except Exception as error:  # a student's function may raise anything
        verdict = "wrong"
        hint = f"Trying your answer raised {type(error).__name__}: {error}\n{hint}"
    words = {"right": "✓ Right.", "wrong": f"✗ Not yet. {hint}", "open": "Not answered yet."}
    display({"text/plain": words[verdict]}, metadata={"sgga": {"verdict": verdict}}, raw=True)


def agrees(answer: ArrayLike, right: ArrayLike) -> bool:
    """Whether the numbers are right, or are the right ones rounded to two decimals."""
    half_a_unit = 0.5 * 10.0**-DECIMALS
    return np.shape(answer) == np.shape(right) and np.allclose(answer, right, atol=half_a_unit)


def fingerprint(answer: Any) -> str:
    """The same for equal answers, whatever their types: numbers, words, and sequences or sets of them."""
    return hashlib.sha256(_spelt_out(answer).encode()).hexdigest()[:8]


def _spelt_out(answer: Any) -> str:
    if isinstance(answer, str):
        return answer.strip().lower()
    if isinstance(answer, set | frozenset):
        members = {_spelt_out(member) for member in answer}  # 0.5 and 0.4999999 are one member
        return f"[{', '.join(sorted(members))}]"
    if np.iterable(answer):
        return f"[{', '.join(map(_spelt_out, answer))}]"
    return f"{float(answer):z.{DECIMALS}f}"


def _given(answer: Any) -> Any:
    """The answer, unless it is still open. A function is wrapped, since only its results can tell."""
    if answer is ...:
        raise _Unanswered
    if isinstance(answer, np.ndarray) and answer.size == 1:  # as scipy's optimisers return a number
        return answer.item()
    if isinstance(answer, list | tuple):
        return [_given(part) for part in answer]
    if callable(answer):
        return lambda *arguments: _given(answer(*arguments))
    return answer
