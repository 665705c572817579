// The sensor's entry point. The worker injects it for a recording or the rolling buffer. It carries out the worker's
// orders, and removes all of its listeners when it stops.

import { listenForPointerMoves } from "./actionability.js";
import { watchAntibot } from "./antibot.js";
import { listenToCopies } from "./copy.js";
import { flushDomChanges, isObserving, observeDocument, quietMs } from "./dom-observer.js";
import { flushEdit, listenToEdits } from "./edits.js";
import { connectedFields, reportSilentChanges } from "./fields.js";
import { listenToFileInputs } from "./file-inputs.js";
import { listenToForms } from "./forms.js";
import { listenToHovering } from "./hover.js";
import { listenToKeys } from "./keys.js";
import { catchingErrors, listenAgain, onObject, onStop, onTrusted, stopListening } from "./listeners.js";
import { listenForMaskRects, measureAgain, reportMaskRects, setCapturing } from "./mask-rects.js";
import { markClassified, setSecretFields } from "./masked-elements.js";
import { listenToPageErrors, setWantsPageErrors } from "./page-errors.js";
import { pageFacts } from "./page-state.js";
import { applyMasks, listenToText, reportText } from "./page-text.js";
import { forgetView, listenForViewChanges } from "./page-view.js";
import { listenToPointer } from "./pointer.js";
import { close, isExtensionGone, open, post, reconnect, send } from "./port.js";
import { answerQueries } from "./queries.js";
import { compareControls, followScripts, listenToScripts } from "./script-changes.js";
import { listenForScreenChanges, restartScreenChanges, setReportingChanges } from "./screen-changes.js";
import { listenToScrolling } from "./scroll.js";
import { setListedSelectors } from "./secret-selectors.js";
import { listenForSettling } from "./settle.js";
import { forgetPostedLines } from "./view-lines.js";

/** The global object of the extension's isolated world, which the page cannot see. */
const world = /** @type {{ isSensing?: () => boolean }} */ (globalThis);

const configured = Promise.withResolvers();
let isStopped = false;
let stopAntibot = () => {};

function start() {
  open(catchingErrors(handleOrder));
  // Listeners run in this order. The pointer's listener has to read the hover trail before the hover listener clears
  // it.
  listenToScripts();
  listenToEdits();
  listenToKeys();
  listenToCopies();
  listenToPointer();
  listenToHovering();
  listenToForms();
  listenToFileInputs();
  listenToScrolling();
  listenToText();
  listenToPageErrors();
  listenForViewChanges();
  listenForMaskRects();
  listenForScreenChanges();
  listenForSettling();
  listenForPointerMoves();
  answerQueries(configured.promise, flush);
  // The back/forward cache closes the port without a disconnect event.
  onTrusted("pageshow", (event) => event.persisted && reconnect());
  onObject(Reflect.get(window, "navigation") ?? new EventTarget(), "navigate", (event) => {
    if (!event.userInitiated && ["reload", "traverse"].includes(event.navigationType)) post("scripted_navigation");
  });
  const rewrites = new MutationObserver(listenAgain);
  rewrites.observe(document, { childList: true });
  onStop(() => rewrites.disconnect());
}

/** @param {import("./port.js").Order} order */
function handleOrder(order) {
  switch (order.kind) {
    case "stop":
      return stop();
    case "ack":
      return markClassified(order.n);
    case "tracking":
      setSecretFields(order.secret_fields, connectedFields());
      followScripts(order.has_scripts);
      setReportingChanges(order.reports_changes);
      return setCapturing(order.is_captured, order.tracks_frames);
    case "mask":
      applyMasks(/** @type {any} */ (order));
      return measureAgain();
    case "sightings":
      restartScreenChanges();
      return reportMaskRects(order.from, (sightings) => send({ sightings }));
    case "capture":
      restartScreenChanges();
      return measureAgain();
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
      setWantsPageErrors(order.wants_page_errors);
      forgetView();
      forgetPostedLines();
      stopAntibot();
      if (order.antibot || isObserving()) observeDocument();
      configured.resolve(null);
      if (order.antibot) stopAntibot = watchAntibot(order.antibot, (facts) => post("antibot", { facts }));
  }
}

/** Posts every change that has not been reported yet. */
function flush() {
  flushEdit();
  flushDomChanges();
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
  world.isSensing = () => !isStopped && !isExtensionGone();
  if (Reflect.get(document, "prerendering")) document.addEventListener("prerenderingchange", start, { once: true });
  else start();
}
