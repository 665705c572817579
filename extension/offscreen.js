// Turns text from the service worker into a blob: address, which a worker cannot make.

/** @type {string[]} */
const pieces = [];

chrome.runtime.onMessage.addListener((/** @type {{ append?: string }} */ message, sender, respond) => {
  if (sender.tab) return;
  if (message.append !== undefined) respond(pieces.push(message.append));
  else respond(URL.createObjectURL(new Blob(pieces, { type: "application/octet-stream" })));
});
