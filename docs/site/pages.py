"""A Sphinx extension that gathers the site's pages: the Markdown as it is, and a reference page for each public name.

The copies keep their places in the tree, so links between them work on the site as they do in the repository.
"""

import inspect
import re
import shutil
from pathlib import Path
from types import ModuleType
from typing import Any

import cirus
from sphinx.application import Sphinx
from sphinx.config import Config
from sphinx_gallery.scrapers import figure_rst

ROOT = Path(__file__).parents[2]
# The modules that most users need come first, and the rest follow by name.
FIRST_MODULES = ["under_sampling", "over_sampling", "combine", "ensemble", "pipeline", "metrics"]
# The methods that are for users. The others are for cirus's own layers.
USER_METHOD = re.compile(
    r"(staged_)?(fit(_\w+)?|predict(_\w+)?|decision_function)|[gs]et_params|get_feature_names_out"
    r"|kneighbors|split|plot|best_estimator|budgets|scores|figures|to_html|explain|recalibrate|save"
)


def toctree(entries: list[str], *options: str) -> str:
    return "\n".join(["", "```{toctree}", *options, *entries, "```", ""])


def guide_pages() -> dict[str, str]:
    """The README as the front page, and the pages of docs/ in the order of the README's table."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    pages = {f"docs/{page.name}": page.read_text(encoding="utf-8") for page in sorted(ROOT.glob("docs/*.md"))}
    in_order = sorted(pages, key=lambda name: (name not in readme, readme.rfind(name)))
    pages = {name: text.replace("](../README.md", "](../index.md") for name, text in pages.items()}
    return pages | {
        "index.md": readme + toctree(["guide", "reference/index", "gallery/index", "CHANGELOG"], ":hidden:"),
        "guide.md": "# User guide\n" + toctree(in_order, ":maxdepth: 2"),
        "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"),
        "examples/README.md": "---\norphan: true\n---\n" + (ROOT / "examples/README.md").read_text(encoding="utf-8"),
    }


def heading(text: str) -> str:
    return f"{text}\n{'=' * len(text)}\n\n"


def object_page(path: str, value: Any) -> str:
    module, _, name = path.rpartition(".")
    page = f"{heading(name)}.. currentmodule:: {module}\n\n"
    if not inspect.isclass(value):
        return f"{page}.. autofunction:: {name}\n"
    if issubclass(value, Exception):
        return f"{page}.. autoexception:: {name}()\n   :show-inheritance:\n"
    page += f".. autoclass:: {name}{'' if 'Parameters' in value.__doc__ else '()'}\n\n"
    for method_name, method in inspect.getmembers(value, inspect.isfunction):
        if USER_METHOD.fullmatch(method_name) and method.__module__.startswith("cirus."):
            page += f"   .. automethod:: {method_name}\n"
    return page


def first_sentence(module: ModuleType) -> str:
    return re.split(r"(?<=\.)\s", module.__doc__ or "")[0]


def summary_page(module: ModuleType, paths: list[str]) -> str:
    rows = "".join(f"   ~{path}\n" for path in paths)
    table = f".. autosummary::\n   :toctree:\n   :nosignatures:\n\n{rows}"
    return f"{heading(module.__name__)}{first_sentence(module)}\n\n{table}"


def index_page(names: list[str]) -> str:
    modules = {name: cirus if name == "cirus" else getattr(cirus, name) for name in names}
    rows = [f"| [`{module.__name__}`]({name}.rst) | {first_sentence(module)} |\n" for name, module in modules.items()]
    introduction = "# Reference\n\nEvery sampler and estimator can also be imported from `cirus` itself.\n\n"
    return introduction + "| Module | Contents |\n|---|---|\n" + "".join(rows) + toctree(names, ":hidden:")


def shortest_path(module: ModuleType, name: str) -> str:
    is_at_the_top = getattr(cirus, name, None) is getattr(module, name)
    return f"cirus.{name}" if is_at_the_top else f"{module.__name__}.{name}"


def reference_pages() -> dict[str, str]:
    """Each name is listed under its module, and has a page under the shortest way to import it."""
    top = {name: getattr(cirus, name) for name in dir(cirus)}
    modules = [name for name, value in top.items() if inspect.ismodule(value)]
    pages, values = {}, {}
    for name in modules:
        module = top.pop(name)
        members = {shortest_path(module, own): getattr(module, own) for own in module.__all__}
        pages[name] = summary_page(module, list(members))
        values |= members
    only_at_the_top = {f"cirus.{name}": value for name, value in top.items() if f"cirus.{name}" not in values}
    pages["cirus"] = summary_page(cirus, list(only_at_the_top))
    pages |= {path: object_page(path, value) for path, value in (values | only_at_the_top).items()}
    index = index_page(list(dict.fromkeys(["cirus", *FIRST_MODULES, *modules])))
    return {"reference/index.md": index} | {f"reference/{name}.rst": text for name, text in pages.items()}


def gather(app: Sphinx, config: Config) -> None:
    source = Path(app.srcdir)
    for folder in ("docs", "reference"):
        shutil.rmtree(source / folder, ignore_errors=True)
    for name, text in (guide_pages() | reference_pages()).items():
        (source / name).parent.mkdir(exist_ok=True)
        (source / name).write_text(text, encoding="utf-8")
    for image in ROOT.glob("docs/*.svg"):
        shutil.copy(image, source / "docs")
    shutil.copy(ROOT / "LICENSE", source)


def saved_figures(block: Any, variables: dict[str, Any], gallery: dict[str, Any]) -> str:
    """Shows the pictures that an example saves. cirus's figures are not pyplot's, so the gallery cannot see them."""
    saved = sorted(Path(variables["src_file"]).parent.glob("*.png"))
    return figure_rst([shutil.move(path, next(variables["image_path_iterator"])) for path in saved], gallery["src_dir"])


def setup(app: Sphinx) -> None:
    app.connect("config-inited", gather)
