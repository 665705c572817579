// The sensor's life: it is injected while a recording runs, obeys the worker, and leaves nothing behind.

import { watchAntibot } from "./antibot.js";
import { catchUp, isWatching, quietMs, watch } from "./census.js";
import { flushEdit, listenToEdits } from "./edits.js";
import { followedFields, reportSilentChanges } from "./fields.js";
import { listenToForms } from "./forms.js";
import { judged, setSecretFields } from "./guard.js";
import { listenToHovering } from "./hover.js";
import { listenToKeys } from "./keys.js";
import { close, isOrphan, open, post, reconnect, send } from "./link.js";
import { atEnd, contained, listenAgain, onObject, onTrusted, stopListening } from "./listen.js";
import { setListedSelectors } from "./nodes.js";
import { pageFacts } from "./page.js";
import { listenToText, obeyMasks, reportText } from "./page-text.js";
import { listenToPointer } from "./pointer.js";
import { answerQueries } from "./queries.js";
import { listenForRest } from "./rest.js";
import { compareControls, followScripts, listenToScripts } from "./scripted.js";
import { listenToScrolling } from "./scroll.js";
import { listenForSightings, lookAgain, reportSightings, setFilming } from "./sightings.js";

/** The extension's own world, which the page cannot see. */
const world = /** @type {{ isSensing?: () => boolean }} */ (globalThis);

const configured = Promise.withResolvers();
let isStopped = false;
let stopAntibot = () => {};

function start() {
  open(contained(obey));
  // Listeners run in this order. Hovering comes after the pointer, which reads its trail before a press clears it.
  listenToScripts();
  listenToEdits();
  listenToKeys();
  listenToPointer();
  listenToHovering();
  listenToForms();
  listenToScrolling();
  listenToText();
  listenForSightings();
  listenForRest();
  answerQueries(configured.promise, flush);
  // The back/forward cache closes the port without telling.
  onTrusted("pageshow", (event) => event.persisted && reconnect());
  onObject(Reflect.get(window, "navigation") ?? new EventTarget(), "navigate", (event) => {
    if (!event.userInitiated && ["reload", "traverse"].includes(event.navigationType)) post("scripted_navigation");
  });
  const rewrites = new MutationObserver(listenAgain);
  rewrites.observe(document, { childList: true });
  atEnd(() => rewrites.disconnect());
}

/** @param {import("./link.js").Order} order */
function obey(order) {
  switch (order.kind) {
    case "stop":
      return stop();
    case "ack":
      return judged(order.n);
    case "guard":
      setSecretFields(order.secret_fields, followedFields());
      followScripts(order.has_scripts);
      return setFilming(order.is_filmed, order.frames_matter);
    case "mask":
      obeyMasks(/** @type {any} */ (order));
      return lookAgain();
    case "sightings":
      return reportSightings(order.from, (sightings) => send({ sightings }));
    case "compare":
      return compareControls();
    case "ping":
      flush();
      return post("pong", { asked: order.asked });
    case "probe":
      flush();
      return post("state", { page: pageFacts(), quiet_ms: quietMs(), loading: document.readyState === "loading", asked: order.asked });
    case "configure":
      setListedSelectors(order.secret_selectors, order.not_secret_selectors);
      stopAntibot();
      if (order.antibot || isWatching()) watch();
      configured.resolve(null);
      if (order.antibot) stopAntibot = watchAntibot(order.antibot, (facts) => post("antibot", { facts }));
  }
}

/** Posts all that the worker has not been told yet. */
function flush() {
  flushEdit();
  catchUp();
  reportSilentChanges(null);
  reportText();
}

function stop() {
  isStopped = true;
  stopAntibot();
  stopListening();
  close();
}

if (!world.isSensing?.()) {
  world.isSensing = () => !isStopped && !isOrphan();
  if (Reflect.get(document, "prerendering")) document.addEventListener("prerenderingchange", start, { once: true });
  else start();
}
