// Becomes the report that the library sends, piece by piece. The manifest makes this page a sandbox: it may run the
// report's own script, and in return has no origin and no `chrome.*`.

addEventListener("message", ({ source, ports: [port] }) => {
  if (source !== parent || !port) return;
  // This drops the window's listeners, and leaves the port's.
  document.open();
  addEventListener("hashchange", () => port.postMessage(location.hash));
  port.onmessage = ({ data }) => (data === null ? document.close() : document.write(data));
});
