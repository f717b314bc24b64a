import re
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from mailglean.config import Config
from mailglean.config.loading import parse_config

PAGE = Path(__file__).parents[2] / "docs/configuration.md"


def keys_by_table(model=Config, table="Top level"):
    for name, field in model.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        if inner := [kind for kind in kinds if isinstance(kind, type) and issubclass(kind, BaseModel)]:
            yield from keys_by_table(inner[0], f"[{field.alias or name}]")
        else:
            yield table, field.alias or name


def test_the_page_has_every_key_and_no_other():
    documented = {}
    for section in PAGE.read_text().split("\n## ")[1:]:
        first_cells = "".join(re.findall(r"^\| ([^|]*)", section, re.MULTILINE))
        documented[section.partition("\n")[0]] = set(re.findall(r"`(\w+)`", first_cells))
    real = {}
    for table, key in keys_by_table():
        heading = next((heading for heading in documented if table in heading), table)
        real.setdefault(heading, set()).add(key)
    assert documented == real


def test_its_example_is_valid():
    config = parse_config(re.search(r"```toml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], PAGE)
    assert config.accounts and config.rules and config.web
