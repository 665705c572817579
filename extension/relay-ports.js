// The worker's second way to its host: a port over a DevTools binding, for a browser on another machine.
//
// The relay in host/src/setup/remote/ attaches to this service worker, adds a binding to it, and calls `offer`. The
// binding exists only in the worker's global scope, which no page and no content script can reach. A port here behaves
// like a `chrome.runtime.Port`, and the Rust code in wasm/src/worker/host_connection.rs decides whether to use it.

/** A long message is sent in parts, so that it passes proxies that limit a WebSocket's messages. */
const PART_CHARS = 128 * 1024;
/** Nothing tells a worker that DevTools has disconnected, so the relay keeps calling, and silence closes the port. */
const SILENCE_MS = 10_000;
/** The first character of each call of the binding. `host/src/setup/remote/worker_port.rs` reads it. */
const MARK = { part: "+", lastPart: ".", closed: "!" };

class PortEvent {
  /** @type {Set<(argument: unknown) => void>} */
  #listeners = new Set();

  /** @param {(argument: unknown) => void} listener */
  addListener(listener) {
    this.#listeners.add(listener);
  }

  /** @param {(argument: unknown) => void} listener */
  removeListener(listener) {
    this.#listeners.delete(listener);
  }

  /** @param {unknown} argument */
  dispatch(argument) {
    for (const listener of this.#listeners) listener(argument);
  }
}

/** @type {Set<RelayPort>} */
const openPorts = new Set();

class RelayPort {
  onMessage = new PortEvent();
  onDisconnect = new PortEvent();
  heardAt = 0;
  #binding;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #silence;

  /**
   * @param {(payload: string) => void} binding
   * @param {string} relay
   */
  constructor(binding, relay) {
    this.#binding = binding;
    this.relay = relay;
    openPorts.add(this);
    this.receive("");
  }

  /** @param {unknown} message */
  postMessage(message) {
    if (!openPorts.has(this)) throw new Error("The port has closed.");
    let rest = JSON.stringify(message);
    while (rest.length > PART_CHARS) {
      // Half of a surrogate pair would not be valid JSON on the way.
      const end = (rest.codePointAt(PART_CHARS - 1) ?? 0) > 0xffff ? PART_CHARS + 1 : PART_CHARS;
      this.#binding(MARK.part + rest.slice(0, end));
      rest = rest.slice(end);
    }
    this.#binding(MARK.lastPart + rest);
  }

  disconnect() {
    clearTimeout(this.#silence);
    if (openPorts.delete(this)) this.#binding(MARK.closed);
  }

  /** For the relay. @param {string} text A message, or nothing as a sign of life. */
  receive(text) {
    if (!openPorts.has(this)) return;
    this.heardAt = performance.now();
    clearTimeout(this.#silence);
    this.#silence = setTimeout(() => this.close(), SILENCE_MS);
    if (text) this.onMessage.dispatch(JSON.parse(text));
  }

  /** For the relay. As with Chrome's ports, only the side that did not close the port is told. */
  close() {
    if (!openPorts.has(this)) return;
    this.disconnect();
    this.onDisconnect.dispatch(this);
  }
}

export const relayPorts = {
  onOffer: new PortEvent(),

  /**
   * @param {string} name The binding, which is taken out of the global scope.
   * @param {string} relay A relay that comes back after losing its connection replaces its own port.
   */
  offer(name, relay) {
    const binding = Reflect.get(globalThis, name);
    Reflect.deleteProperty(globalThis, name);
    for (const port of openPorts) if (port.relay === relay) port.close();
    const port = new RelayPort(binding, relay);
    relayPorts.onOffer.dispatch(port);
    return port;
  },

  /** When any relay was last heard. From this a second relay tells a live one from one that was killed. */
  lastHeardAt: () => Math.max(0, ...Array.from(openPorts, (port) => port.heardAt)),
};
