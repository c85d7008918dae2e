"""Write settings.md from the models' own declarations."""

from pathlib import Path

from kinrec.models.registry import MODELS, parse

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """# Settings

Give settings in a spec, as in `sgcf:layers=2,dim=128`. A default of `auto` follows the data, and
`kinrec inspect MODEL` shows what it became. `make_settings.py` writes this page.
"""


def cell(value):
    return "auto" if value is None else str(value).lower()


def limits(schema):
    schema = schema.get("anyOf", [schema])[0]
    signs = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
    bounds = [f"{sign} {schema[key]:g}" for key, sign in signs.items() if key in schema]
    return ", ".join(schema.get("enum", ["true", "false"] if schema["type"] == "boolean" else bounds))


def section(name):
    model = parse(name)
    schema = model.model_json_schema()
    lines = ["", f"## `{name}`", "", " ".join(schema["description"].split())]
    if model.preset:
        return [*lines, f"It has the settings of `{type(model).__base__.name}`, and is `{model.spec}`."]
    forms = {"Default": model} | ({"Paper": parse(f"{name}:paper")} if model.paper else {})
    rows = [
        [
            f"`{key}`",
            *(cell(getattr(form, key)) for form in forms.values()),
            limits(about),
            about["description"],
        ]
        for key, about in schema["properties"].items()
    ]
    header = ["Setting", *forms, "Range", "Meaning"]
    table = ["| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *rows]]
    return [*lines, "", *table] if rows else lines


def page():
    return INTRODUCTION + "\n".join(line for name in MODELS for line in section(name)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
