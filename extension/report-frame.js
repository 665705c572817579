// Replaces this document with the report that the library page sends in chunks. The manifest makes this page a sandbox,
// so it may run the report's own script but has no origin and no `chrome.*` APIs.

addEventListener("message", ({ source, ports: [port] }) => {
  if (source !== parent || !port) return;
  // Opening the document removes the window's listeners, but not the port's.
  document.open();
  addEventListener("hashchange", () => port.postMessage(location.hash));
  port.onmessage = ({ data }) => (data === null ? document.close() : document.write(data));
});
