// A Puppeteer script that knows nothing of Tabtrace but its address.

import { connect } from "puppeteer-core";

const browser = await connect({ browserWSEndpoint: process.env.TABTRACE_CDP_URL });
const page = await browser.newPage();
page.setDefaultTimeout(60_000);
await page.goto(`${process.env.SITE}/`);
await page.type("#name", "Grace");
await page.select("#size", "l");
await page.click("#gift");
await Promise.all([page.waitForNavigation(), page.keyboard.press("Enter")]);
await browser.disconnect();
