"""Reading a drawing back from its SVG, as a viewer would get it."""

from typing import NamedTuple
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"


class Shown(NamedTuple):
    texts: list
    fills: set
    strokes: set


class Picture:
    def __init__(self, drawing):
        root = ElementTree.fromstring(drawing.pipe(format="svg"))
        self.text = "\n".join(_shown(root).texts)
        groups = {"node": {}, "edge": {}, "cluster": {}}
        for group in root.iter(f"{SVG}g"):
            if group.get("class") in groups:
                groups[group.get("class")][group.find(f"{SVG}title").text] = _shown(group)
        self.nodes = list(groups["node"].values())
        self.titles = [node.texts[0] for node in self.nodes]
        self.clusters = [cluster.texts[0] for cluster in groups["cluster"].values()]
        self.links = [tuple(edge.split("->")) for edge in groups["edge"]]
        self.edges = {tuple(groups["node"][end].texts[0] for end in link) for link in self.links}

    def __getitem__(self, title):
        (node,) = [node for node in self.nodes if node.texts[0] == title]
        return node


def _shown(group):
    texts = [text.text.replace("\u00a0", " ") for text in group.iter(f"{SVG}text")]
    shapes = list(group.iter(f"{SVG}polygon"))
    return Shown(texts, {s.get("fill") for s in shapes}, {s.get("stroke") for s in shapes})
