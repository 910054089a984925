"""The one HTML file, and how it shows in a notebook."""

import base64
import html
import json
import os
import zlib
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

# A frame takes its light or dark from the element that holds it. Where a sanitizer removes the
# frame, the image after it shows.
_IN_NOTEBOOK = Template("""<style>
[data-jp-theme-light=true] .valuegrad-explorer { color-scheme: light }
[data-jp-theme-light=false] .valuegrad-explorer { color-scheme: dark }
iframe.valuegrad-explorer + img { display: none }
</style><iframe class="valuegrad-explorer" title="Graph explorer" sandbox="allow-scripts"
style="width: 100%; height: 620px; border: 1px solid #848d97; box-sizing: border-box"
srcdoc="$page"></iframe>$image""")


class Explorer:
    """What `ag.explore` returns. It shows itself in a notebook, and `html` is the whole page.

    >>> ag.explore(np.sin, 1.0).html[:15]
    '<!doctype html>'
    """

    def __init__(self, contents: dict[str, Any], svg: bytes) -> None:
        source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
        self._image = f'<img id="plain" alt="Drawing of the graph" src="{source}">'
        # In base64, nothing that the user wrote can be read as markup.
        packed = zlib.compress(json.dumps(contents, separators=(",", ":")).encode(), 4)
        self.html = Template(_asset("page.html")).substitute(
            style=_asset("style.css"),
            script=_asset("script.js"),
            image=self._image,
            contents=base64.b64encode(packed).decode(),
        )

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write one HTML file, which needs no server and no network.

        >>> import tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     ag.explore(np.sin, 1.0).save(f"{folder}/sine.html").name
        'sine.html'
        """
        target = Path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(self.html, encoding="utf-8")
        return target

    def __repr__(self) -> str:
        return "<explorer of a graph: trust the notebook to see it, or call .save(path)>"

    def _repr_html_(self) -> str:
        return _IN_NOTEBOOK.substitute(page=html.escape(self.html), image=self._image)


def _asset(name: str) -> str:
    return files("autograd.drawing.explorer").joinpath(name).read_text(encoding="utf-8")
