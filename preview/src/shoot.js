// Takes a picture for each request on stdin, and fails if a title or a header is cut off.
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

import { chromium } from 'playwright-core';

const ORIGIN = 'http://127.0.0.1'; // nothing listens there: each request of the page is answered below
const PAGE = `<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="/build/page.css">
<body style="margin: 0"><div id="root"></div><script src="/build/page.js"></script>`;
const here = (path) => fileURLToPath(new URL(`../${path}`, import.meta.url));

function fileFor(path) {
  const [, font] = path.match(/Inter-(Regular|Medium)\./) ?? [];
  if (font) return `/usr/share/fonts/opentype/inter/Inter-${font}.otf`;
  const [, icon] = path.match(/\/(img\/icons\/.*)/) ?? [];
  return here(icon ? `node_modules/@grafana/ui/dist/public/${icon}` : path.slice(1));
}

async function answer(route, prometheus) {
  const { origin, pathname, search } = new URL(route.request().url());
  if (origin !== ORIGIN) return route.abort();
  if (pathname === '/') return route.fulfill({ contentType: 'text/html', body: PAGE });
  if (pathname.startsWith('/api/')) return route.fulfill({ response: await route.fetch({ url: prometheus + pathname + search }) });
  return existsSync(fileFor(pathname)) ? route.fulfill({ path: fileFor(pathname) }) : route.abort();
}

// Runs in the page.
function cutOff() {
  return [...document.querySelectorAll('[data-panel]')].flatMap((panel) => {
    const edge = panel.getBoundingClientRect().right;
    return [...panel.querySelectorAll('h2, [role=columnheader], [role=columnheader] button')]
      .filter((one) => (one.role !== 'columnheader' && one.scrollWidth > one.clientWidth) || one.getBoundingClientRect().right > edge)
      .map((one) => `"${one.textContent}" is cut off in "${panel.dataset.panel}"`);
  });
}

async function shoot(browser, { url, file, height, ...request }) {
  const page = await browser.newPage({ viewport: { width: request.width, height: 768 }, locale: 'en-US' });
  const faults = [];
  page.on('pageerror', (error) => faults.push(error.message));
  await page.route('**', (route) => answer(route, url));
  await page.goto(ORIGIN);
  await page.evaluate((given) => window.draw(given), { ...request, url: ORIGIN });
  // A table outside the viewport is not painted.
  const board = await page.locator('#board').boundingBox();
  await page.setViewportSize({ width: request.width, height: height ?? Math.ceil(board.height) });
  await page.waitForLoadState('networkidle');
  for (let before, now = await page.screenshot(); !before?.equals(now); ) {
    [before, now] = [now, await page.screenshot({ path: file })];
  }
  faults.push(...(await page.evaluate(cutOff)));
  await page.close();
  return faults;
}

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
  args: ['--disable-gpu', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
});
for (const request of JSON.parse(readFileSync(0, 'utf8'))) {
  const faults = await shoot(browser, request);
  console.log([request.file, ...faults].join('\n  '));
  process.exitCode ||= faults.length && 1;
}
await browser.close();
