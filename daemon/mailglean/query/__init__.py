"""The query language of the command line, the rules, the web page and `mailglean.api`."""

from mailglean.query.parser import QueryError, parse, quote
from mailglean.query.running import Found, as_query, count, find, find_one, matching
from mailglean.query.tree import Expression

__all__ = [
    "Expression",
    "Found",
    "QueryError",
    "as_query",
    "count",
    "find",
    "find_one",
    "matching",
    "parse",
    "quote",
]
