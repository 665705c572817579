// Tells the sensor of the page's uncaught errors, on a site whose last minutes are kept.
//
// Chrome gives `error` and `unhandledrejection` events only to the world in which the error was thrown, so this one script
// runs in the page's own world. It adds three listeners and changes nothing. It has no more rights than the page, which
// could forge its events as easily as it could throw an error.
{
  const STOP = "tabtrace-stop-page-errors";
  const lifetime = new AbortController();
  const options = { signal: lifetime.signal };

  /** The sensor refuses a larger error. This is more than is stored, so that a secret at the cut is still recognised. */
  const MAX_CHARACTERS = 6000;

  /** @param {object} error */
  const forward = (error) => {
    const detail = JSON.stringify(error, (_, value) => (typeof value === "string" ? value.slice(0, MAX_CHARACTERS).toWellFormed() : value));
    dispatchEvent(new CustomEvent("tabtrace-page-error", { detail }));
  };

  /**
   * Reading a thrown value can run the page's code, which may throw again.
   * @param {unknown} thrown
   */
  const describe = (thrown) => {
    try {
      if (thrown instanceof Error) return { text: String(thrown), stack: String(thrown.stack) };
      return { text: typeof thrown === "object" ? JSON.stringify(thrown) : String(thrown), stack: "" };
    } catch {
      return { text: "an object", stack: "" };
    }
  };

  // A copy that was injected earlier makes way.
  dispatchEvent(new Event(STOP));
  addEventListener(STOP, () => lifetime.abort(), options);
  addEventListener(
    "error",
    (event) => {
      if (!(event instanceof ErrorEvent)) return;
      const { message, filename: url, lineno: line, colno: column } = event;
      forward({ message, stack: describe(event.error).stack, url, line, column });
    },
    options,
  );
  addEventListener(
    "unhandledrejection",
    (event) => {
      const { text, stack } = describe(event.reason);
      forward({ message: `Uncaught (in promise) ${text}`, stack });
    },
    options,
  );
}
