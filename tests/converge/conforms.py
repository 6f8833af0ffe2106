#!/usr/bin/python3
"""Fail unless every line of the input is a report or an event as docs/schema.json describes them."""

import json
import sys
from pathlib import Path

from jsonschema import Draft202012Validator

schema = json.loads((Path(__file__).parents[2] / "docs/schema.json").read_text())
Draft202012Validator.check_schema(schema)
for line in sys.stdin:
    Draft202012Validator(schema).validate(json.loads(line))
