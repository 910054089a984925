"""Noticing that a function caught one of our errors, and went on down another branch."""

from contextlib import AbstractContextManager

from autograd.util.per_thread import PerThread

_RAISED: PerThread[list[TypeError] | None] = PerThread("refusals", None)


def noted(error: TypeError) -> TypeError:
    """An error that is about to be raised, which plain numbers would not have caused."""
    if (raised := _RAISED.get()) is not None:
        raised.append(error)
    return error


def ignoring_refusals() -> AbstractContextManager[None]:
    """For code of our own that tries a function on Values, and has another way if it refuses."""
    return _RAISED.using(None)


class watching_refusals:
    """Gives the list of those raised in the block.

    One that other code wrapped in an error of its own, as NumPy and SciPy do, is raised itself.
    """

    __slots__ = ("raised", "token")

    def __enter__(self) -> list[TypeError]:
        self.raised: list[TypeError] = []
        self.token = _RAISED.set(self.raised)
        return self.raised

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        _RAISED.reset(self.token)
        if error is None or not self.raised:
            return
        refusal = noted(self.raised.pop())  # the caller may catch it in turn
        self.raised.clear()
        if refusal is error.__cause__:
            raise refusal from None
