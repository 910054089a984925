"""The ways in which valuegrad refuses to give a wrong number."""

from autograd.util.refusals import noted


class ConversionError(TypeError):
    """A `Value` was about to become plain numbers, which would drop its gradient.

    >>> float(ag.Value(1.0))
    Traceback (most recent call last):
    autograd.errors.ConversionError: float(v) would drop the gradient of a Value. ...
    """


class UnsupportedError(TypeError):
    """A NumPy function or keyword that valuegrad cannot differentiate.

    >>> np.sort_complex(ag.Value([1.0, 2.0]))
    Traceback (most recent call last):
    autograd.errors.UnsupportedError: numpy.sort_complex is not supported on a Value. ...
    """


class NotDifferentiableError(TypeError):
    """A derivative was asked of a custom primitive that its rules cannot give.

    >>> import math
    >>> sine = ag.primitive(math.sin, lambda g, out, x: g * math.cos(x), name="sine")
    >>> ag.grad(ag.grad(sine))(1.0)
    Traceback (most recent call last):
    autograd.errors.NotDifferentiableError: The rule of 'sine' cannot itself be differentiated...
    """


class TraceError(TypeError):
    """A function did something that `jit`, `vmap` or `checkpoint` cannot repeat.

    >>> ag.jit(lambda x: x + np.random.rand())(1.0)
    Traceback (most recent call last):
    autograd.errors.TraceError: The function draws random numbers...
    """


def unsupported(what: str) -> TypeError:
    return noted(
        UnsupportedError(
            f"{what} is not supported on a Value. Write it with supported functions, give it a "
            "rule with ag.primitive, or pass v.data if no gradient should flow through it."
        )
    )


def drops_gradient(how: str, remedy: str) -> TypeError:
    return noted(ConversionError(f"{how} would drop the gradient of a Value. {remedy}"))


def untraceable(what: str, remedy: str) -> TraceError:
    error = TraceError(
        f"{what}, which a trace by jit, vmap or checkpoint cannot repeat. {remedy}, or call the "
        "function without them (nn.fit takes compile=False)."
    )
    noted(error)
    return error


def escaped() -> TraceError:
    return untraceable(
        "A traced Value was stored outside its function, or handed to another thread",
        "Return it from the function instead",
    )
