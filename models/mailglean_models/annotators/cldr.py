"""Writes names.json from the Unicode CLDR, through Babel: python -m mailglean_models.annotators.cldr

Reading Babel's data would cost every worker 0.3 s and 19 MB, and an update would change the models' input.
"""

import json

from babel import Locale
from babel.core import get_global

from mailglean_models.annotators.locales import NAMES_FILE

# Earlier languages win where an abbreviation means different things.
_LANGUAGES = ("en", "de", "fr", "es", "pt", "it", "nl", "pl", "ru")
_FEWER_NAMES = ("cs", "sv", "da", "ro", "tr", "uk")  # only whole month names, which collide less
_BOTH_WIDTHS = ("wide", "abbreviated")


def gather_names() -> dict[str, object]:
    weekdays = {language: _calendar_names("days", language, _BOTH_WIDTHS) for language in _LANGUAGES}
    return {"months": _months(), "weekdays": weekdays, "places": _places()}


def _calendar_names(kind: str, language: str, widths: tuple[str, ...]) -> dict[str, int]:
    contexts = getattr(Locale(language), kind)
    return {
        name.lower().rstrip(".").removesuffix("-feira"): number
        for context in ("format", "stand-alone")
        for width in widths
        for number, name in contexts[context][width].items()
    }


def _months() -> dict[str, int]:
    names = {"sept": 9, "mrz": 3, "maerz": 3, "jänner": 1, "fevrier": 2, "aout": 8, "setiembre": 9}
    for language in _LANGUAGES + _FEWER_NAMES:
        widths = _BOTH_WIDTHS if language in _LANGUAGES else ("wide",)
        names = _calendar_names("months", language, widths) | names
    return names


def _places() -> str:
    names = {zone.rpartition("/")[2] for zone in get_global("zone_territories")}
    for locale in map(Locale, _LANGUAGES):
        names.update(name for code, name in locale.territories.items() if code.isalpha() and code != "ZZ")
        names.update(zone.get("city", "") for zone in locale.time_zones.values())
    return " ".join(sorted(name for name in names if name.isalpha() and len(name) > 3))


if __name__ == "__main__":
    NAMES_FILE.write_text(json.dumps(gather_names(), ensure_ascii=False, sort_keys=True) + "\n", "utf-8")
