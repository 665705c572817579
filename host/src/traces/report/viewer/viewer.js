// Chooses which part of a report is visible. This script builds no text from the trace and parses no markup. It only
// copies templates that Rust has written. The URL fragment is the selection: `#step-3`, `#network`, `#console/step-3`
// or `#network/request-7`.
"use strict";

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {any[]}
 */
const all = (selector, root = document) => [...root.querySelectorAll(selector)];

/**
 * @param {string} selector
 * @param {ParentNode} [root]
 * @returns {any}
 */
const one = (selector, root = document) => root.querySelector(selector);

/** How long a button says that it has copied. */
const COPIED_MS = 2000;
/** The most matches of a search that are highlighted. */
const MAX_HIGHLIGHTS = 1000;

/** @type {HTMLAnchorElement[]} */
const entries = all("#entries a");
/** @type {Map<string, HTMLAnchorElement>} */
const frames = new Map(all("#film a").map((frame) => [anchorOf(frame), frame]));
/** @type {HTMLVideoElement[]} */
const videos = all("video");
/** @type {HTMLElement | null} */
const stage = one("#stage");
/** @type {WeakMap<Element, string>} */
const searchTexts = new WeakMap();
/** @type {HTMLAnchorElement | undefined} */
let selected;
/** @type {HTMLElement} */
let view = one("#view-steps");

/** @param {Element} link */
function anchorOf(link) {
  return link.getAttribute("href")?.slice(1) ?? "";
}

/** @param {HTMLElement} element Milliseconds from the recording's start. */
function timeOf(element) {
  return Number(element.dataset.at);
}

/** @param {string} anchor @returns {HTMLTemplateElement | null} */
function templateOf(anchor) {
  return /** @type {any} */ (document.getElementById(`about-${anchor}`));
}

// Pictures and video

/** @param {string | undefined} id The base64 of a picture or a video, once the browser has read all of it. */
function dataOf(id) {
  const holder = document.getElementById(id ?? "");
  return holder?.nextSibling ? holder.textContent : undefined;
}

/** @type {Set<HTMLImageElement>} The visible images whose data the browser has not read from the file yet. */
const awaited = new Set();

/** @param {HTMLImageElement} image */
function fill(image) {
  const data = dataOf(image.dataset.picture);
  if (!data) return void awaited.add(image);
  awaited.delete(image);
  image.src ||= `data:image/jpeg;base64,${data}`;
}

/** Shows the video of the selected entry, at its moment. */
function cue() {
  const at = selected ? timeOf(selected) : 0;
  const wanted = stage?.dataset.mode === "video" && (videos.findLast((video) => timeOf(video) <= at) ?? videos[0]);
  for (const video of videos) {
    video.hidden = video !== wanted;
    if (video.hidden) video.pause();
  }
  if (!wanted) return;
  if (!wanted.src) {
    const data = dataOf(wanted.dataset.video);
    if (!data) return;
    const text = atob(data);
    const bytes = new Uint8Array(text.length);
    for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
    wanted.src = URL.createObjectURL(new Blob([bytes], { type: "video/webm" }));
  }
  wanted.currentTime = Math.max(0, at - timeOf(wanted)) / 1000;
}

/** @type {Set<HTMLVideoElement>} Playing videos. `paused` will not do: it is true at the last `timeupdate`. */
const playing = new Set();

/** @param {HTMLVideoElement} video While the video plays, the selected entry follows it. */
function follow(video) {
  const at = timeOf(video) + video.currentTime * 1000 + 1;
  const entry = entries.findLast((entry) => timeOf(entry) <= at);
  if (!playing.has(video) || video.hidden || !entry || entry === selected) return;
  select(entry);
  go(anchorOf(entry));
}

/** @param {string} mode */
function setMode(mode) {
  if (!stage) return;
  stage.dataset.mode = mode;
  for (const button of all("#modes button")) button.ariaPressed = String(button.value === mode);
  cue();
}

// Selection

/**
 * Makes a link the current item and the only tab stop of its list, and scrolls the list, but not the page, to it.
 * @param {string} list
 * @param {HTMLElement | undefined} link
 */
function mark(list, link) {
  one(`${list} [aria-current]`)?.removeAttribute("aria-current");
  if (!link) return;
  const previous = one(`${list} [tabindex="0"]`);
  if (previous) previous.tabIndex = -1;
  link.ariaCurrent = "step";
  link.tabIndex = 0;
  if (document.activeElement?.closest(list)) link.focus({ preventScroll: true });
  const scroller = /** @type {HTMLElement} */ (link.closest("nav"));
  const [inner, outer] = [link.getBoundingClientRect(), scroller.getBoundingClientRect()];
  const [x, y] = [inner.x - outer.x, inner.y - outer.y];
  if (x < 0 || inner.right > outer.right) scroller.scrollLeft += x - outer.width / 2;
  if (y < 0 || inner.bottom > outer.bottom) scroller.scrollTop += y - outer.height / 4;
}

/** @param {HTMLAnchorElement} entry */
function select(entry) {
  selected = entry;
  const parts = [...(templateOf(anchorOf(entry))?.content.children ?? [])];
  all("[data-slot]").forEach((slot, place) => slot.replaceChildren(document.importNode(parts[place], true)));
  all("#about img").forEach(fill);
  mark("#entries", entry);
  mark("#film", frames.get(anchorOf(entry)));
  const ruler = one("#ruler");
  one("#playhead").setAttribute("cx", `${(100 * timeOf(entry)) / Math.max(1, Number(ruler.dataset.length))}%`);
}

/** @param {string} anchor Changes the URL without adding a history entry. */
function go(anchor) {
  location.replace(`#${anchor}`);
}

function route() {
  const [first, second] = location.hash.slice(1).split("/");
  const scope = second?.startsWith("request-") ? undefined : second;
  const name = first === "network" || first === "console" ? first : "steps";
  view = one(`#view-${name}`);
  for (const tab of all("[data-view]")) {
    tab.ariaCurrent = tab.dataset.view === name ? "page" : null;
    one(`#view-${tab.dataset.view}`).hidden = tab.dataset.view !== name;
  }
  if (name !== "steps") {
    const table = one(`#table-${name}`);
    if (table?.nextSibling) view.append(table.content);
    view.dataset.scope = scope ?? "";
    for (const line of all(".scope", view)) {
      line.hidden = !scope;
      one("a", line).href = `#${name}`;
    }
    if (second && !scope) reveal(second);
    return filter();
  }
  const find = (/** @type {string} */ anchor) => entries.find((entry) => anchorOf(entry) === anchor);
  const entry = find(first) ?? selected ?? find(one("#entries")?.dataset.opening);
  if (!entry || entry === selected) return;
  select(entry);
  cue();
}

// Requests

/** @param {Element} row @returns {HTMLElement | undefined} The row with the request's details, if it is open. */
function openedOf(row) {
  const next = /** @type {HTMLElement | null} */ (row.nextElementSibling);
  return next?.matches(".opened") ? next : undefined;
}

/** @param {HTMLElement} button Opens or closes a request. Its details are in the document only while it is open. */
function toggle(button) {
  const row = /** @type {HTMLElement} */ (button.closest("tr"));
  const opened = openedOf(row);
  button.ariaExpanded = String(!opened);
  if (opened) opened.remove();
  else row.after(document.importNode(one("template", row).content, true));
  highlight();
}

/** @param {string} id Opens a request and scrolls to it, whatever the filters were. */
function reveal(id) {
  const button = document.getElementById(id);
  if (!button?.matches(".unfold")) return;
  const [search, kind] = all(".filters :is(input, select)", view);
  search.value = kind.value = "";
  filter();
  if (button.ariaExpanded !== "true") toggle(button);
  button.scrollIntoView();
  button.focus({ preventScroll: true });
}

/** @param {HTMLElement} button */
async function copy(button) {
  const { text = "", label = "" } = button.dataset;
  button.textContent = await navigator.clipboard.writeText(text).then(
    () => "Copied",
    () => "Could not copy",
  );
  setTimeout(() => (button.textContent = label), COPIED_MS);
}

// Searching

/** @param {HTMLElement} row The row's searchable text includes its collapsed details. */
function searchText(row) {
  if (!searchTexts.has(row)) {
    const more = row.matches("li") ? templateOf(anchorOf(one("a", row))) : one("template", row);
    searchTexts.set(row, `${row.textContent} ${more?.content.textContent ?? ""}`.toLowerCase());
  }
  return searchTexts.get(row) ?? "";
}

/** @returns {string[]} */
function searchWords() {
  return (one("[type=search]", view)?.value ?? "").toLowerCase().split(/\s+/).filter(Boolean);
}

/** Marks the search's words in the opened requests, and scrolls each body to its first match. */
function highlight() {
  const found = new Highlight();
  for (const part of all(".opened:not([hidden]) :is(pre, code)", view)) {
    const [text, earlier] = [part.lastChild, found.size];
    const content = text?.nodeValue?.toLowerCase() ?? "";
    for (const word of searchWords()) {
      for (let at = content.indexOf(word); at >= 0 && found.size < MAX_HIGHLIGHTS; at = content.indexOf(word, at + 1)) {
        const range = new Range();
        range.setStart(text, Math.min(at, text.length));
        range.setEnd(text, Math.min(at + word.length, text.length));
        if (found.size === earlier) part.scrollTop += range.getBoundingClientRect().y - part.getBoundingClientRect().y - 40;
        found.add(range);
      }
    }
  }
  CSS.highlights.set("found", found);
}

function filter() {
  const [search, kind, troubled, output] = all(".filters :is(input, select, output)", view);
  if (!search) return;
  const words = searchWords();
  const rows = all("[data-kind]", view);
  for (const row of rows) {
    row.hidden = !(
      (!kind.value || row.dataset.kind === kind.value) &&
      (!troubled.checked || "trouble" in row.dataset) &&
      (!view.dataset.scope || row.dataset.entry === view.dataset.scope) &&
      words.every((word) => searchText(row).includes(word))
    );
    openedOf(row)?.toggleAttribute("hidden", row.hidden);
  }
  highlight();
  const shown = rows.filter((row) => !row.hidden).length;
  output.value = shown === rows.length ? "" : shown ? `${shown} of ${rows.length}` : "No match";
  for (const entry of entries) frames.get(anchorOf(entry))?.toggleAttribute("hidden", !isListed(entry));
}

/** @param {HTMLElement} entry */
function isListed(entry) {
  return !entry.parentElement?.hidden;
}

// Keys and pointer

/** @param {KeyboardEvent} event @returns {(() => void) | undefined} */
function commandOf({ key, target }) {
  const focus = /** @type {HTMLElement} */ (target);
  const place = selected ? entries.indexOf(selected) : -1;
  const [earlier, later] = [entries.slice(0, place), entries.slice(place + 1)].map((part) => part.filter(isListed));
  const isTroubled = (/** @type {HTMLElement} */ entry) => entry.parentElement?.hasAttribute("data-trouble");
  const to = (/** @type {HTMLAnchorElement | undefined} */ entry) => () => {
    if (entry) go(anchorOf(entry));
    // This is synchronous, or a key that is held down would start from the same entry again.
    route();
  };
  if (focus.matches("[type=search]")) {
    const first = entries.find(isListed);
    if (key !== "Enter" || !focus.closest(".side") || !first) return;
    return () => (to(first)(), first.focus({ preventScroll: true }));
  }
  if (focus.matches("select, video, pre")) return;
  if (key === "/") return () => one("[type=search]", view)?.focus();
  if (view.id !== "view-steps") return;
  const inList = focus.closest("#entries, #film");
  if (key === "j" || key === "ArrowRight" || (inList && key === "ArrowDown")) return to(later[0]);
  if (key === "k" || key === "ArrowLeft" || (inList && key === "ArrowUp")) return to(earlier.at(-1));
  if (inList && key === "Home") return to(earlier[0]);
  if (inList && key === "End") return to(later.at(-1));
  if (key === "n") return to([...later, ...earlier].find(isTroubled));
  if (key === "v") return () => (one("#modes [aria-pressed=true] + button") ?? one("#modes button"))?.click();
}

addEventListener("keydown", (event) => {
  const command = !event.ctrlKey && !event.metaKey && !event.altKey && commandOf(event);
  if (!command) return;
  event.preventDefault();
  command();
});

addEventListener("click", (event) => {
  const target = /** @type {Element} */ (event.target);
  const [button, figure, ruler] = ["#modes button", "figure:has(img)", "#ruler"].map((it) => target.closest(it));
  if (button) setMode(button.getAttribute("value") ?? "both");
  if (figure) setMode(stage?.dataset.mode !== "both" ? "both" : figure.matches(".before") ? "before" : "after");
  if (target.matches(".unfold")) toggle(/** @type {HTMLElement} */ (target));
  if (target.matches(".copy")) copy(/** @type {HTMLElement} */ (target));
  if (target.closest("#cause a, #problems a")) one("#workspace").scrollIntoView();
  if (ruler) {
    const box = ruler.getBoundingClientRect();
    const at = ((event.clientX - box.left) / box.width) * Number(ruler.getAttribute("data-length"));
    const distance = (/** @type {HTMLElement} */ entry) => Math.abs(timeOf(entry) - at);
    go(anchorOf(entries.reduce((best, entry) => (distance(entry) < distance(best) ? entry : best))));
  }
});

addEventListener("input", filter);
addEventListener("hashchange", route);
for (const video of videos) {
  video.addEventListener("play", () => playing.add(video));
  video.addEventListener("pause", () => playing.delete(video));
  video.addEventListener("timeupdate", () => follow(video));
}

const inView = new IntersectionObserver(
  (changes) => changes.filter((change) => change.isIntersecting).forEach((change) => fill(one("img", change.target))),
  { root: one("#film"), rootMargin: "0px 400px" },
);
frames.forEach((frame) => inView.observe(frame));
new MutationObserver(() => awaited.forEach(fill)).observe(document.body, { childList: true });
addEventListener("DOMContentLoaded", () => (route(), cue()));

one("#film a")?.setAttribute("tabindex", "0");
route();
if (location.hash) one("#workspace").scrollIntoView();
