// A lasting page (manifest version 2): one that may be suspended could leave a mail half sent.

import { beforeSend, forget, prepare, suggestSubjects } from "./drafts.js";
import { correctMail, describeMail, registerOwnTags } from "./labels.js";
import { registerTags } from "./tags.js";

const LOOK_FOR_LABELS_MS = 30 * 60_000;
const FOR_POPUPS = { correctMail, describeMail, suggestSubjects };

messenger.runtime.onMessage.addListener(({ call, ...details }) =>
  FOR_POPUPS[call](details).catch((error) => ({ error: error.message })),
);
messenger.compose.onBeforeSend.addListener(beforeSend);
messenger.tabs.onCreated.addListener(prepare);
messenger.tabs.onRemoved.addListener(forget);

function lookForLabels() {
  registerOwnTags().catch((error) => console.warn(error.message));
}

registerTags(); // these need no host: the daemon may be on another machine
lookForLabels();
setInterval(lookForLabels, LOOK_FOR_LABELS_MS);
