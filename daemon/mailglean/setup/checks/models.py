"""Whether the models load and work."""

from mailglean.demo import MAILBOX
from mailglean.pipeline import LABELLING_STEPS
from mailglean.setup.checks.finding import Verdicts
from mailglean_models.analysis import analyze
from mailglean_models.settings import Settings
from mailglean_models.subject.downloads import Copy


def check_models(settings: Settings) -> Verdicts:
    subject_model = Copy(settings.subject_model, settings.model_dir)
    if absence := subject_model.absence():
        yield "note", absence
    elif subject_model.is_present():
        damage = subject_model.damage()
        yield ("fault", damage) if damage else ("ok", f"{subject_model.name} is whole.")
    [result] = analyze([min(MAILBOX.iterdir()).read_bytes()], settings, LABELLING_STEPS)
    if result.error:
        yield "fault", f"A sample mail could not be analysed ({result.error}). Reinstall mailglean."
    else:
        yield "ok", "Zones, categories, food and fields work on a sample mail."
