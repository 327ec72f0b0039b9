"""The templates in page/, which the report and the dictionary share."""

from collections.abc import Mapping
from typing import Any

import jinja2


def render(template: str, values: Mapping[str, Any]) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("phonvis.report", "page"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    # `tojson` still escapes whatever could end a script. Other letters take a third of the room as they are.
    templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return templates.get_template(template).render(values)
