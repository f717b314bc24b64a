// Shortcuts. A key works the element that names it in `data-key`; j and k otherwise walk the lists.
"use strict";

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const focused = document.activeElement;
  if (focused.matches("input:not([type=checkbox])")) {
    if (event.key === "Escape") focused.blur();
    return;
  }
  if (event.key === "Enter" && focused.matches("a, button, summary")) return;

  const target = [...document.querySelectorAll("[data-key]")].find((one) => one.dataset.key === event.key);
  if (target) {
    event.preventDefault();
    if (event.repeat) return; // a key held down must not label mail unseen
    if (target.matches("input:not([type=checkbox])")) {
      target.focus();
      target.select();
    } else {
      target.click();
    }
  } else if (event.key === "j" || event.key === "k") {
    const rows = [...document.querySelectorAll("[data-row]")];
    rows[rows.indexOf(focused) + (event.key === "j" ? 1 : -1)]?.focus();
  }
});
