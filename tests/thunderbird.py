"""The real Thunderbird, headless, driven through Marionette."""

import base64
import json
import subprocess
from contextlib import contextmanager, suppress
from functools import partial

from marionette_driver.marionette import Marionette

from dovecot import PASSWORD
from mailglean.thunderbird.installing import extension_id
from support import free_port, kill_group, wait_for

_BUTTON = "[id$=messageDisplayAction-toolbarbutton]"
_PRELUDE = """
const { MailServices } = ChromeUtils.importESModule("resource:///modules/MailServices.sys.mjs");
const { AddonManager } = ChromeUtils.importESModule("resource://gre/modules/AddonManager.sys.mjs");
const main = Services.wm.getMostRecentWindow("mail:3pane");
const composer = Services.wm.getMostRecentWindow("msgcompose");
const tabmail = main.document.getElementById("tabmail");
const inboxOf = (user) => MailServices.accounts.allServers.find((server) => server.username == user)
  .rootFolder.getChildNamed("Inbox");
const popup = [...Services.wm.getEnumerator("")]
  .map(({ document }) => document.querySelector("panel browser.webextension-popup-browser")).find(Boolean);
"""


class Thunderbird:
    """A profile in `home` with an IMAP account for each of `users`, whose address is at example.org."""

    def __init__(self, home, users, imap_port, smtp_port):
        self.profile = home / ".thunderbird" / "test.default"
        self.profile.mkdir(parents=True)
        (self.profile.parent / "profiles.ini").write_text(
            "[Profile0]\nName=a\nIsRelative=1\nPath=test.default\n"
        )
        self.log = home / "thunderbird.log"
        self.port = free_port()
        preferences = {
            "marionette.port": self.port,
            "offline.autoDetect": False,
            "network.manage-offline-status": False,
            "mail.shell.checkDefaultClient": False,
            "mailnews.start_page.enabled": False,
            "mail.inappnotifications.enabled": False,
            "datareporting.policy.dataSubmissionEnabled": False,
            "extensions.autoDisableScopes": 3,  # as shipped: Marionette would switch new add-ons on
            "mail.accountmanager.accounts": ",".join(f"account{n + 1}" for n in range(len(users))),
            "mail.smtpservers": "smtp1",
            "mail.smtp.defaultserver": "smtp1",
            "mail.smtpserver.smtp1.hostname": "127.0.0.1",
            "mail.smtpserver.smtp1.port": smtp_port,
            "mail.smtpserver.smtp1.authMethod": 1,
            "mail.identity.default.fcc": False,
        }
        for n, user in enumerate(users, 1):
            server = {"type": "imap", "hostname": "127.0.0.1", "port": imap_port, "userName": user}
            preferences |= {f"mail.server.server{n}.{key}": value for key, value in server.items()}
            preferences[f"mail.account.account{n}.server"] = f"server{n}"
            preferences[f"mail.account.account{n}.identities"] = f"id{n}"
            preferences[f"mail.identity.id{n}.useremail"] = f"{user}@example.org"
        lines = (
            f"user_pref({json.dumps(key)}, {json.dumps(value)});\n" for key, value in preferences.items()
        )
        (self.profile / "user.js").write_text("".join(lines))

    @contextmanager
    def running(self, env):
        command = ["thunderbird", "--headless", "--marionette", "--remote-allow-system-access"]
        with self.log.open("ab") as log:
            process = subprocess.Popen(
                [*command, "--profile", self.profile], env=env, stdout=log, stderr=log, start_new_session=True
            )
        try:
            self.marionette = Marionette("127.0.0.1", port=self.port, socket_timeout=150)
            self.marionette.start_session(timeout=240)
            self.marionette.set_context("chrome")
            self.marionette.timeout.script = 120
            self.run(
                "for (const server of MailServices.accounts.allServers) server.password = args[0]", PASSWORD
            )
            yield self
        finally:
            kill_group(process)

    def run(self, script, *args):
        """Run the body of an async function with Thunderbird's own rights."""
        wrapped = f"return (async (...args) => {{ {_PRELUDE} {script}\n}})(...arguments)"
        return self.marionette.execute_script(wrapped, args, sandbox="system")

    def tags(self):
        return self.run(
            "return Object.fromEntries(MailServices.tags.getAllTags().map(t => [t.key, [t.tag, t.color]]))"
        )

    def open_labels(self, user, uid):
        """Show a mail of the inbox, and press the extension's button above it."""
        self.close_popup()
        self.run("tabmail.currentAbout3Pane.displayFolder(inboxOf(args[0]))", user)
        wait_for(lambda: self.run("return inboxOf(args[0]).msgDatabase.containsKey(args[1])", user, uid))
        self.run(
            "tabmail.currentAbout3Pane.selectMessage(inboxOf(args[0]).GetMessageHeader(args[1]))", user, uid
        )
        shown = """const { gMessage, msgLoaded, document } = tabmail.currentAboutMessage;
            return msgLoaded && gMessage?.messageKey == args[1] && gMessage.folder == inboxOf(args[0])
                && document.querySelector(args[2])?.checkVisibility()"""
        wait_for(lambda: self.run(shown, user, uid, _BUTTON))
        self.run("tabmail.currentAboutMessage.document.querySelector(args[0]).click()", _BUTTON)

    def compose(self, body, subject="", html=False):
        self.close_popup()
        self.run(
            """const made = (name, kind) =>
                Cc[`@mozilla.org/messengercompose/${name};1`].createInstance(kind);
            const params = made("composeparams", Ci.nsIMsgComposeParams);
            params.composeFields = Object.assign(made("composefields", Ci.nsIMsgCompFields), args[0]);
            params.format = args[1] ? Ci.nsIMsgCompFormat.HTML : Ci.nsIMsgCompFormat.PlainText;
            params.identity = MailServices.accounts.allIdentities[0];
            MailServices.compose.OpenComposeWindowWithParams(null, params);""",
            {"to": "eve@example.org", "body": body, "subject": subject},
            html,
        )
        wait_for(lambda: self.run("return !!composer?.composeEditorReady"))

    def press(self, selector):
        """A button of the compose window. It may open a dialog, so this does not wait for it."""
        self.run("composer.setTimeout(() => composer.document.querySelector(args[0]).click())", selector)

    def restart_extension(self):
        self.close_popup()
        self.run(f'await (await AddonManager.getAddonByID("{extension_id()}")).disable()')
        self.enable_extension()

    def enable_extension(self):
        self.run(
            """await (await AddonManager.getAddonByID(args[0])).enable();
            await WebExtensionPolicy.getByID(args[0]).extension.promiseBackgroundStarted();""",
            extension_id(),
        )

    def accept_dialog(self, words):
        dialog = """const { document } = [...Services.wm.getEnumerator("")].at(-1);
            if (!document.getElementById("infoBody")?.textContent.includes(args[0])) return false;
            const accept = document.querySelector("dialog").getButton("accept");
            accept.disabled = false;  // until the dialog has had the focus for a while
            main.setTimeout(() => accept.click());
            return true;"""
        wait_for(lambda: self.run(dialog, words))

    def in_popup(self, script, *args):
        return self.run(
            """const actor = popup?.browsingContext?.currentWindowGlobal?.getActor("MarionetteCommands");
            return actor?.executeScript(args[0], args[1], { sandboxName: "default", newSandbox: true })
                .catch((error) => { if (error.name != "AbortError") throw error; });  // still loading""",
            script,
            args,
        )

    def popup_says(self, words):
        """The popup's whole text, once it holds `words`."""
        text = partial(self.in_popup, "return document.body?.innerText")
        with suppress(AssertionError):
            wait_for(lambda: words in (text() or ""))
        said = text() or "no popup"
        assert words in said, said
        return said

    def click(self, selector):
        self.in_popup(
            "const [it] = arguments; setTimeout(() => document.querySelector(it).click())", selector
        )

    def close_popup(self):
        self.run('popup?.closest("panel").hidePopup()')
        wait_for(lambda: self.run("return !popup"))

    def photograph(self, path):
        url = self.run(
            """const image = await popup.browsingContext.currentWindowGlobal.drawSnapshot(null, 1.5, "white");
            const canvas = main.document.createElementNS("http://www.w3.org/1999/xhtml", "canvas");
            Object.assign(canvas, { width: image.width, height: image.height });
            canvas.getContext("2d").drawImage(image, 0, 0);
            return canvas.toDataURL();"""
        )
        path.write_bytes(base64.b64decode(url.partition(",")[2]))
