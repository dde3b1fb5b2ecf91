"""Write api.md from the package's signatures and docstrings: python docs/make_api.py"""

import inspect
from importlib import import_module
from pathlib import Path

MODULES = [
    "ratings", "reduction", "learning", "model_selection", "sampling", "metrics",
    "representativeness", "inspection", "report", "datasets", "exceptions",
]  # fmt: skip
HEAD = """# API reference

Everything listed here is public, and stays compatible from release to release. Anything else is
private. `Ratings`, `QualityReport` and every estimator can also be imported from `sklearn_diamond`.
`help(name)` gives the parameters, formulas, edge cases and an example.
"""


def call(name: str, function: object) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def summary(thing: object) -> str:
    return " ".join(inspect.getdoc(thing).split("\n\n")[0].split()).replace("``", "`")


def members(cls: type) -> list[str]:
    """List the public methods and properties that this library defines."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("sklearn_diamond")]
    found = []
    for name in sorted({name for base in ours for name in vars(base) if name[0] != "_"}):
        member = getattr(cls, name, None)
        if isinstance(member, property):
            found.append(f"`{name}`")
        elif callable(member) and not name.startswith(("set_", "get_metadata")):
            found.append(call(name, member))
    return found


def entry(name: str, thing: object) -> str:
    if isinstance(thing, type) and issubclass(thing, Warning):
        return f"### {name}\n\n{summary(thing)}\n"
    if fields := getattr(thing, "__dataclass_fields__", None):
        return f"### {name}\n\n{summary(thing)} Fields: `{'`, `'.join(fields)}`.\n"
    text = f"### {name}\n\n{call(name, thing)}\n\n{summary(thing)}\n"
    if isinstance(thing, type):
        text += "\n" + "".join(f"- {member}\n" for member in members(thing))
    return text


def render() -> str:
    parts = [HEAD]
    for short in MODULES:
        module = import_module(f"sklearn_diamond.{short}")
        parts.append(f"## {module.__name__}\n\n{summary(module)}\n")
        parts += [entry(name, getattr(module, name)) for name in module.__all__]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(render(), encoding="utf-8")
