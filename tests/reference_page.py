"""Writes docs/reference.md from the public names: `python -m tests.reference_page`."""

import inspect
import re
from pathlib import Path

import autograd as ag
import nn
import nn.estimators
from autograd import testing

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"
INTRODUCTION = """\
# Reference

```python
import autograd as ag

help(ag.grad)  # every public name has a fuller description, with an example
```

`python -m tests.reference_page` writes this page from the docstrings.
"""


def call(thing):
    if not callable(thing) or (isinstance(thing, type) and issubclass(thing, Exception)):
        return ""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(thing).parameters.values()
    ]
    text = str(inspect.Signature(parameters))
    return re.sub(r"<(?:function|class|ufunc) '?([\w.]+)[^>]*>", r"\1", text)


def summary(thing):
    if not callable(thing):
        return f"Each {thing.kind.__name__} from {thing.low} up to {thing.high}."
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split()).replace("|", r"\|")


def page():
    parts = [INTRODUCTION]
    packages = {"ag.": ag, "nn.": nn, "nn.estimators.": nn.estimators, "": testing}
    for prefix, package in packages.items():
        rows = [f"## `{package.__name__}`\n", "| Name | What it is |", "|---|---|"]
        for name in sorted(package.__all__, key=str.lower):
            thing = getattr(package, name)
            rows.append(f"| `{prefix}{name}{call(thing)}` | {summary(thing)} |")
        parts.append("\n".join(rows) + "\n")
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page())
