// Does the service worker's tasks that need a document: creating a blob: URL, and validating selectors.

/** @type {string[]} */
const pieces = [];

/** @param {string} selector */
function isInvalid(selector) {
  try {
    document.querySelector(selector);
    return false;
  } catch {
    return true;
  }
}

chrome.runtime.onMessage.addListener((/** @type {{ append?: string, selectors?: string[] }} */ request, sender, respond) => {
  if (sender.tab) return;
  if (request.selectors) respond(request.selectors.filter(isInvalid));
  else if (request.append !== undefined) respond(pieces.push(request.append));
  else respond(URL.createObjectURL(new Blob(pieces.splice(0), { type: "application/octet-stream" })));
});
