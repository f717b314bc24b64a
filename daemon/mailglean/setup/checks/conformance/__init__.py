"""The conformance suite: the daemon's own code, tried on a server with invented mail in scratch folders.

`doctor --thorough` runs it on the user's accounts, and the tests run it on real and imitated servers.
"""

import sys
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing, contextmanager

from mailglean.config import Account, Config
from mailglean.imap.connection import visit
from mailglean.imap.refusals import Refused
from mailglean.setup.checks.conformance.mail_program import MailProgram
from mailglean.setup.checks.conformance.scratch import Scratch, abandoned_in, remove_scratch
from mailglean.setup.checks.conformance.scratch_daemon import ScratchDaemon, StepFailed
from mailglean.setup.checks.conformance.steps import Steps
from mailglean.setup.checks.finding import Finding
from mailglean.system.interrupts import uninterrupted_cleanup
from mailglean.system.terminal import printable
from mailglean_models.errors import UserError


def check_conformance(account: Account, config: Config) -> Generator[Finding, None, None]:
    """Yield a finding for each step up to the first fault, and then one for the removal of the folders."""
    removal: list[Finding] = []
    try:
        with uninterrupted_cleanup() as cleanup:
            yield from _run_steps(account, config, cleanup, removal)
    except BaseException:  # as for Ctrl-C, after which no finding is read any more
        for finding in removal:
            print(printable(finding.text), file=sys.stderr)
        raise
    yield from removal


def _run_steps(
    account: Account, config: Config, cleanup: ExitStack, removal: list[Finding]
) -> Iterator[Finding]:
    name = "read"
    try:
        with visit(account, config) as mailbox, _refusals_as_failures():
            scratch = Scratch.new()
            scratches = [scratch, *abandoned_in(mailbox)]
            cleanup.callback(lambda: removal.append(_remove(account, config, scratches)))
            program = MailProgram(mailbox, scratch)
            daemon = cleanup.enter_context(closing(ScratchDaemon(program.scratch_account(), config)))
            for name, step in Steps(program, daemon).in_order().items():
                yield Finding(f"{account.name}: {name}", *step())
    except (StepFailed, UserError) as error:
        yield Finding(f"{account.name}: {name}", "fault", str(error))


@contextmanager
def _refusals_as_failures() -> Iterator[None]:
    try:
        yield
    except Refused as error:
        raise StepFailed(f"The server refused a command: {error}.") from None


def _remove(account: Account, config: Config, scratches: list[Scratch]) -> Finding:
    check = f"{account.name}: clean up"
    try:
        remark = remove_scratch(account, config, scratches)
    except UserError as error:
        fix = 'Delete the folders with "glean-check" in their names, or run this again in an hour.'
        return Finding(check, "fault", f"The scratch folders are not removed. {fix} {error}")
    return Finding(check, "note" if remark else "ok", remark or "The scratch folders are removed.")
