// The popup of the compose window.

import { call, element, show, tab } from "./popup.js";

async function use(subject) {
  await messenger.compose.setComposeDetails(tab.id, { subject });
  window.close();
}

call("suggestSubjects", {}, ({ subjects, notice, wasStopped }) => {
  const buttons = subjects.map((subject) => element("button", { dir: "auto", onclick: () => use(subject) }, subject));
  show(
    element("h2", {}, wasStopped ? "Not sent yet: it has no subject" : "Suggested subjects"),
    subjects.length
      ? element("div", { className: "list" }, ...buttons)
      : element("p", {}, "Write a few words first. Quoted text and the signature do not count."),
    wasStopped && element("p", {}, "Choose one or leave it empty, then press Send again."),
    notice && element("p", { className: "note" }, notice),
  );
  buttons[0]?.focus();
});
