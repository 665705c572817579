// The CPU time for turning the screencast's frames into VP9: with ffmpeg, as the daemon does, and with WebCodecs in the
// browser. WebCodecs is tried in a page, since a service worker has no `VideoEncoder`.

import assert from "node:assert";
import { writeFileSync } from "node:fs";
import { join } from "node:path";

import { work } from "./recording.mjs";
import { about, connectPerson, cpuMs, family, load, newFolder, run, startBrowser } from "./stage.mjs";

// As host/src/store/video/ffmpeg.rs has them.
const FFMPEG = "-c:v libvpx-vp9 -threads 1 -deadline realtime -cpu-used 8 -lag-in-frames 0 -row-mt 1 -tune-content screen -crf 36 -b:v 0 -g 125";

/**
 * Runs in the page, and gives the size of the video. Each frame is drawn with a cover, as the extension would have to.
 * @param {string[]} frames
 */
async function encodeWithWebCodecs(frames) {
  let bytes = 0;
  const encoder = new VideoEncoder({ output: (chunk) => (bytes += chunk.byteLength), error: reportError });
  encoder.configure({ codec: "vp09.00.31.08", width: 1280, height: 720, latencyMode: "realtime", contentHint: "text", bitrate: 1e6, framerate: 4 });
  const canvas = new OffscreenCanvas(1280, 720);
  const context = canvas.getContext("2d", { alpha: false, willReadFrequently: true });
  for (const [at, jpeg] of frames.entries()) {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.fromBase64(jpeg)]));
    context.drawImage(bitmap, 0, 0);
    context.fillRect(500, 80, 200, 30);
    const frame = new VideoFrame(canvas, { timestamp: at * 250_000 });
    encoder.encode(frame);
    frame.close();
    bitmap.close();
  }
  await encoder.flush();
  encoder.close();
  return bytes;
}

/** @type {import("./stage.mjs").Measure} */
export async function encoders(plan, note) {
  const [browser, folder] = [await startBrowser(plan), newFolder(plan)];
  const page = await connectPerson(browser);
  await page.goto(plan.orders);
  const cdp = await page.context().newCDPSession(page);
  const frames = [];
  cdp.on("Page.screencastFrame", ({ data, sessionId }) => frames.push(data) && cdp.send("Page.screencastFrameAck", { sessionId }));
  await cdp.send("Page.startScreencast", { format: "jpeg", quality: 80, maxWidth: 1280, maxHeight: 720 });
  await work(page);
  await cdp.send("Page.stopScreencast");
  await load(browser, plan.orders);
  await browser.evaluate(`void (window.jpegs = ${JSON.stringify(frames)})`);
  frames.forEach((jpeg, at) => writeFileSync(join(folder, `${at}.jpg`), jpeg, "base64"));

  /** The CPU time of this process's children that have ended. */
  const endedChildrenMs = () => about("self", "stat").split(" ").slice(15, 17).reduce((sum, ticks) => sum + 10 * Number(ticks), 0);
  const input = ["-v", "error", "-y", "-filter_threads", "1", "-threads", "1", "-framerate", "4", "-i", join(folder, "%d.jpg"), "-vf", "pad=1280:720,format=yuv420p"];
  for (let round = 1; round <= plan.rounds; round++) {
    const [children, inBrowser] = [endedChildrenMs(), cpuMs(family(browser.pid))];
    assert((await browser.evaluate(`(${encodeWithWebCodecs})(jpegs)`)) > 0);
    note("encoding 100 frames", "WebCodecs", ((cpuMs(family(browser.pid)) - inBrowser) * 100) / frames.length);
    await run("ffmpeg", [...input, ...FFMPEG.split(" "), join(folder, "video.webm")], { PATH: process.env.PATH });
    note("encoding 100 frames", "ffmpeg", ((endedChildrenMs() - children) * 100) / frames.length);
  }
  await browser.close();
}
