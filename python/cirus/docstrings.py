"""Each parameter and attribute is described once, by the class that introduces it."""

import inspect
import re

_SECTIONS = {"{shared parameters}": "Parameters", "{shared attributes}": "Attributes"}
_EXAMPLE_TABLE = """\
>>> import cirus
>>> import numpy as np
>>> from sklearn.datasets import make_classification
>>> X, y = make_classification(500, 4, weights=[0.9, 0.1], flip_y=0, random_state=0)
>>> np.bincount(y).tolist()
[450, 50]"""


def entries(docstring: str, section: str) -> dict[str, str]:
    """The text of each entry in a numpydoc section, by the names on its first line."""
    found = re.search(rf"^{section}\n-+\n(.*?)(\n\n|\Z)", docstring, re.MULTILINE | re.DOTALL)
    return {text.partition(" : ")[0]: text for text in re.split(r"\n(?=\S)", found[1])} if found else {}


def completed(kind: type) -> str:
    """A class's docstring, with its marks replaced by the entries of its bases that it does not restate."""
    docstring = inspect.cleandoc(kind.__doc__ or "").replace("{example table}", _EXAMPLE_TABLE)
    for mark, section in _SECTIONS.items():
        of_bases = (entries(inspect.cleandoc(base.__doc__ or ""), section) for base in kind.__mro__[1:])
        inherited = next(filter(None, of_bases), {})
        restated = entries(docstring, section)
        docstring = docstring.replace(mark, "\n".join(text for name, text in inherited.items() if name not in restated))
    return docstring
