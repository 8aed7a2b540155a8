"""Samplers on the command line. Their flags derive from the options that they declare."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import fields
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import click

from cirus.errors import ParameterError, StrategyError
from cirus.sampling.methods import METHODS, sampler_class

if TYPE_CHECKING:
    from cirus.sampling.result import Result
    from cirus.sampling.sampler import Sampler

# The options whose flag is not their own name with dashes.
FLAG_NAMES = {"k_neighbors": "n-neighbors", "version": "nearmiss-version"}
_GIVEN = "cirus.sampler_flags"


class Strategy:
    """`--strategy`, whose class names are matched to the labels once those are known."""

    def __init__(self, text: str) -> None:
        self.text = text

    def resolve(self, classes: list[Any]) -> Any:
        from cirus.sampling.strategy import NAMES

        name = self.text.lower().replace("-", " ").replace("_", " ")
        if name in NAMES:
            return name
        spelled = {str(label): label for label in classes}
        spelled |= {str(int(label)): label for label in classes if isinstance(label, float)}
        if self.text.startswith("only:"):
            return [spelled.get(name.strip(), name) for name in self.text.removeprefix("only:").split(",")]
        try:
            if "=" not in self.text:
                return float(self.text)
            sizes = (part.rpartition("=") for part in self.text.split(","))
            return {spelled.get(name.strip(), name): int(size) for name, _, size in sizes}
        except ValueError:
            raise StrategyError(
                f"--strategy {self.text!r} is not a name ({', '.join(NAMES)}), a ratio such as 0.5, "
                "sizes such as no=500,yes=200, or classes such as only:no,maybe"
            ) from None


class SamplerCommand(click.Command):
    """Has a flag for each sampler's options. Finding them imports every sampler, so it waits until one is needed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        known = {flag for param in self.params for flag in (*param.opts, *param.secondary_opts)}
        if any(arg == "-h" or (arg.startswith("--") and arg.partition("=")[0] not in known) for arg in args):
            self.params += [option for option in _sampler_flags() if option.opts[0] not in known]
        return super().parse_args(ctx, args)


def _flag(name: str) -> str:
    return FLAG_NAMES.get(name, name.replace("_", "-"))


def _plain_options(kind: "type[Sampler]") -> Iterator[tuple[str, list[Any]]]:
    """A sampler's own options that can be typed, each with its types or literal values."""
    from cirus.sampling.options import alternatives
    from cirus.sampling.sampler import Sampler

    shared = {option.name for option in fields(Sampler)}
    for option in fields(kind):
        forms: list[Any] = []
        for form in alternatives(option.type):
            if get_origin(form) is Annotated:
                forms += alternatives(get_args(form)[0])
            else:
                forms += get_args(form) if get_origin(form) is Literal else [form]
        forms = [form for form in forms if form in (int, float, bool) or isinstance(form, str | int)]
        # A flag can only turn something on.
        if forms and option.name not in shared and option.default is not True:
            can_be_unset = option.default is not None and type(None) in alternatives(option.type)
            yield option.name, [*forms, "none"] if can_be_unset else forms


def _sampler_flags() -> Iterator[click.Option]:
    users: dict[str, list[tuple[str, str, list[Any]]]] = {}
    for method in METHODS:
        for name, forms in _plain_options(sampler_class(method)):
            users.setdefault(_flag(name), []).append((method, name, forms))
    for flag, own in sorted(users.items()):
        sentence = Counter(_first_sentence(sampler_class(method), name) for method, name, _ in own).most_common(1)[0][0]
        text, forms = f"{sentence} ({', '.join(method for method, _, _ in own)})", own[0][2]
        metavar = "|".join({int: "N", float: "X"}.get(form, str(form)) for form in forms)
        style: dict[str, Any] = {"is_flag": True, "default": None} if forms == [bool] else {"metavar": metavar}
        yield click.Option([f"--{flag}"], help=text, expose_value=False, callback=_note_flag, **style)


def _note_flag(context: click.Context, option: click.Parameter, text: str | bool | None) -> None:
    if text is not None:
        context.meta.setdefault(_GIVEN, {})[option.opts[0].removeprefix("--")] = _value(text)


def _first_sentence(kind: type, name: str) -> str:
    from cirus.docstrings import entries

    description = entries(kind.__doc__ or "", "Parameters").get(name, "").partition("\n")[2]
    return " ".join(description.split()).split(". ")[0].rstrip(".") + "."


def _value(text: str | bool) -> object:
    """What a flag's text stands for. The sampler checks it."""
    if not isinstance(text, str):
        return text
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return None if text.lower() == "none" else text


def make_sampler(methods: str, seed: int | None, threads: int | None) -> "Sampler":
    """The sampler for `--method`, or a chain for several, with the flags that the current command was given."""
    from cirus.sampling.chain import Chain

    flags = click.get_current_context().meta.get(_GIVEN, {})
    steps, unused = [sampler_class(method)() for method in methods.split(",")], set(flags)
    for step in steps:
        for name, _ in _plain_options(type(step)):
            if _flag(name) in flags:
                setattr(step, name, flags[_flag(name)])
                unused.discard(_flag(name))
    if unused:
        raise ParameterError(f"--method {methods} does not take that option: --{min(unused)}")
    sampler: Sampler = steps[0] if len(steps) == 1 else Chain(steps)
    return sampler.set_params(random_state=seed, n_jobs=threads)


def added_columns(result: "Result[Any]", options: dict[str, Any]) -> dict[str, Any]:
    """The columns that `--weights` and `--mark-synthetic` ask for."""
    columns = [(options["weight_column"], result.weights), (options["mark_synthetic"], result.synthetic)]
    if options["weight_column"] and options["weight_column"] == options["mark_synthetic"]:
        raise ParameterError("--weight-column and --mark-synthetic need different names")
    return {name: values for name, values in columns if name}
