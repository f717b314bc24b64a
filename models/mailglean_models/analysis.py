"""The one way through the models: a batch of raw messages in, a batch of results out."""

from collections.abc import Callable, Sequence

from mailglean_models.errors import UserError
from mailglean_models.mail import MailTooComplex, identify, parse
from mailglean_models.mail.message import parse_head
from mailglean_models.result import STEPS, Analysis
from mailglean_models.settings import Settings


def analyze(
    messages: Sequence[bytes], settings: Settings | None = None, steps: Sequence[str] = STEPS
) -> list[Analysis]:
    """Analyse each message. One that fails gets a result with `error` set, and the others are unharmed.

    Only a fault in the set-up raises, with `UserError`. Models load on first use and stay loaded, so
    an empty batch warms a process up.
    """
    # Deferred, so that a process which only hands this function to an executor does not load torch.
    from mailglean_models.steps import run_steps

    chosen = settings or Settings()
    try:
        return run_steps([parse(data) for data in messages], chosen, steps)
    except UserError:
        raise
    except Exception as error:
        if not messages:
            raise
        if len(messages) == 1:
            return [failure(messages[0], _describe(error))]
        return by_halves(messages, lambda half: analyze(half, chosen, steps))


def by_halves(messages: Sequence[bytes], run: Callable[[Sequence[bytes]], list[Analysis]]) -> list[Analysis]:
    """Run each half of a batch that failed, to corner the mail at fault."""
    middle = len(messages) // 2
    return run(messages[:middle]) + run(messages[middle:])


def failure(data: bytes, reason: str) -> Analysis:
    """The record of a message that could not be analysed, with the headers that let its owner find it."""
    try:
        result = Analysis.of(parse_head(data))
    except Exception:  # they may be what failed, and an error here would stop all the mail behind this one
        result = Analysis("")
    result.fingerprint, result.error = identify(data), reason
    return result


def _describe(error: Exception) -> str:
    # Any other error's own text may quote the mail, and this one goes to the log.
    return f"skipped: {error}" if isinstance(error, MailTooComplex) else f"failed: {type(error).__name__}"
