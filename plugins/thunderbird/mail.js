// The popup of the open mail.

import { call, element, show } from "./popup.js";
import { colourOf, nameOf } from "./tags.js";

function describe(owner) {
  call("describeMail", { owner }, (answer) => (answer.owners ? askWhose(answer.owners) : draw(answer)));
}

function askWhose(owners) {
  show(
    element("h2", {}, "Whose mailbox is this?"),
    element("p", {}, "No account in mailglean has this address. Choose the one that is this mailbox, if any."),
    element("div", { className: "list" }, ...owners.map((name) => element("button", { onclick: () => describe(name) }, name))),
  );
}

function draw(found, isChosen = found.is_chosen) {
  const { mail, owner, labels, choices, reasons, fields, notice } = found;
  const correct = (label, present) =>
    call("correctMail", { mail, owner, label, present }, (corrected) => {
      draw(corrected, isChosen);
      document.querySelector(`button[value="${CSS.escape(label)}"]`)?.focus();
    });
  const toggle = (label) => {
    const isOn = labels.some((given) => given.label === label);
    return chip("button", label, { value: label, ariaPressed: isOn, onclick: () => correct(label, !isOn) });
  };
  const input = element("input", { placeholder: "A label of your own", ariaLabel: "A label of your own", required: true });
  const onsubmit = (event) => {
    event.preventDefault();
    correct(input.value, true);
  };
  show(
    notice && element("p", { className: "note" }, notice),
    section("Labels", labels.map(({ label, why }) => [chip("span", label), why])) ??
      element("p", {}, "This mail has no label."),
    section("Fields", fields),
    section("Why", reasons),
    element("h2", {}, "Correct it"),
    element("div", { className: "chips" }, ...choices.map(toggle)),
    element("form", { onsubmit }, input, element("button", {}, "Add")),
    element(
      "p",
      { className: "note" },
      "mailglean learns from corrections. Account: ",
      element("bdi", {}, owner),
      isChosen && element("button", { className: "link", onclick: () => describe("") }, "Change"),
    ),
  );
}

function section(title, rows) {
  if (!rows.length) return null;
  const cells = rows.flatMap(([name, value]) => [element("dt", {}, name), element("dd", { dir: "auto" }, value)]);
  return element("section", {}, element("h2", {}, title), element("dl", {}, ...cells));
}

function chip(kind, label, properties) {
  const made = element(kind, { className: "chip", ...properties }, nameOf(label));
  made.style.setProperty("--colour", colourOf(label));
  return made;
}

describe();
