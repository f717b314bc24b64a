// Subjects for a draft, and the offer of one when a mail is sent without.

import { Host } from "./host.js";

const SEND_WAIT_MS = 2000;
const LONGEST_DRAFT = 200_000;

const host = new Host(); // of its own, so that labels never wait for the subject model
const stoppedOnce = new Set();
const offers = new Map(); // made at a send, until the popup takes them

export async function suggestSubjects({ tabId }) {
  const offer = offers.get(tabId);
  offers.delete(tabId);
  return offer ?? ask(await messenger.compose.getComposeDetails(tabId));
}

/** Load the model while the user types. */
export function prepare(tab) {
  if (tab.type === "messageCompose") host.ask({ ask: "prepare" }).catch(() => {}); // the popup says why
}

export function forget(tabId) {
  stoppedOnce.delete(tabId);
  offers.delete(tabId);
}

/** Thunderbird keeps the window locked until this returns, and for good if it throws. */
export async function beforeSend(tab, draft) {
  try {
    if (draft.subject.trim() || stoppedOnce.has(tab.id)) return {};
    const offer = await unlessLate(ask(draft));
    if (!offer?.subjects.length) return {};
    offers.set(tab.id, { ...offer, wasStopped: true });
    stoppedOnce.add(tab.id);
    await messenger.composeAction.enable(tab.id); // the lock disabled the button
    // A mail is stopped only if the user is shown why: the button may be off the toolbar.
    const isShown = await unlessLate(messenger.composeAction.openPopup({ windowId: tab.windowId }));
    if (!isShown) offers.delete(tab.id);
    return { cancel: Boolean(isShown) };
  } catch {
    return {};
  }
}

function unlessLate(promise) {
  return Promise.race([promise, new Promise((resolve) => setTimeout(resolve, SEND_WAIT_MS))]);
}

function ask({ subject, plainTextBody }) {
  return host.ask({ ask: "subjects", subject, text: plainTextBody.slice(0, LONGEST_DRAFT).toWellFormed() });
}
