"""Names from the Unicode CLDR, through Babel, for the languages that the annotators know."""

from functools import cache

from babel import Locale
from babel.core import get_global

# Earlier languages win where an abbreviation means different things.
LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru")
_FEWER_NAMES = ("cs", "sv", "da", "ro", "tr", "uk")  # only whole month names, which collide less


def _calendar_names(kind: str, language: str, widths: tuple[str, ...]) -> dict[str, int]:
    contexts = getattr(Locale(language), kind)
    return {
        name.lower().rstrip(".").removesuffix("-feira"): number
        for context in ("format", "stand-alone")
        for width in widths
        for number, name in contexts[context][width].items()
    }


@cache
def months() -> dict[str, int]:
    """Month numbers by lower-case name or abbreviation."""
    names = {"sept": 9, "mrz": 3, "maerz": 3, "jänner": 1, "fevrier": 2, "aout": 8, "setiembre": 9}
    for language in LANGUAGES + _FEWER_NAMES:
        widths = ("wide", "abbreviated") if language in LANGUAGES else ("wide",)
        names = _calendar_names("months", language, widths) | names
    return names


@cache
def weekdays(language: str) -> dict[str, int]:
    """Weekday numbers, Monday being 0."""
    return _calendar_names("days", language, ("wide", "abbreviated")) if language in LANGUAGES else {}


@cache
def place_names() -> frozenset[str]:
    """The one-word names of countries, and of the cities that name a time zone."""
    names = {zone.rpartition("/")[2] for zone in get_global("zone_territories")}
    for locale in map(Locale, LANGUAGES):
        names.update(name for code, name in locale.territories.items() if code.isalpha() and code != "ZZ")
        names.update(zone.get("city", "") for zone in locale.time_zones.values())
    return frozenset(name for name in names if name.isalpha() and len(name) > 3)
