// What both popups are made with. Text only ever goes in as text nodes, never as markup.

export const [tab] = await messenger.tabs.query({ active: true, currentWindow: true });

export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children.filter(Boolean));
  return made;
}

export function show(...children) {
  document.querySelector("main").replaceChildren(...children.filter(Boolean));
}

/** Call the background page and draw its answer. A failure is shown above what is there already. */
export async function call(name, details, draw) {
  const status = document.querySelector("[role=status]");
  const answer = await messenger.runtime.sendMessage({ call: name, tabId: tab.id, ...details });
  status.textContent = answer.error ?? "";
  status.className = "bad";
  if (!answer.error) draw(answer);
}
