// Finds a Chromium for the console's tests. Without one they are skipped, unless BELAY_TEST_BROWSER=required.
import { join } from 'node:path';
import { chromium, type Page } from 'playwright-core';
import { expect } from 'vitest';
import { findProgram } from '../../scripts/programs.mjs';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome'];
const executablePath = process.env.BELAY_TEST_CHROMIUM || NAMES.map(findProgram).find(Boolean);

export const noBrowser = executablePath === undefined;

if (noBrowser) {
  const advice = 'install chromium, or set BELAY_TEST_CHROMIUM to its path';
  if (process.env.BELAY_TEST_BROWSER === 'required') throw new Error(`There is no browser: ${advice}.`);
  process.stderr.write(`Skipping the console's browser tests: ${advice}.\n`);
}

export function launchBrowser() {
  return chromium.launch({ executablePath, args: ['--disable-gpu', '--disable-quic'] });
}

/** The page needs no sideways scrolling on a phone or a desktop. With BELAY_TEST_SCREENSHOTS, it leaves a picture of each. */
export async function expectToFit(page: Page, name: string) {
  const folder = process.env.BELAY_TEST_SCREENSHOTS;
  for (const width of [390, 1200]) {
    await page.setViewportSize({ width, height: 800 });
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    if (folder) await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
  }
}

/**
 * Pages that share no cookies or storage. A new one costs a process and a cold start of the console, so `release` empties
 * them for the next test, and gives what their scripts threw.
 */
export function pagesAt(browser, url) {
  const [idle, taken, faults] = [[], [], []];
  /** A page of the console's origin on which no script runs. */
  const rest = (page) => page.goto(`${url}/healthz`);

  async function create() {
    const page = await (await browser.newContext({ reducedMotion: 'reduce' })).newPage();
    page.on('pageerror', (error) => faults.push(error.message));
    await rest(page);
    return page;
  }

  async function empty(page) {
    const context = page.context();
    await Promise.all([page.unrouteAll(), context.setOffline(false)]);
    await rest(page);
    await context.clearCookies();
    await page.evaluate(() => [localStorage.clear(), sessionStorage.clear()]);
    idle.push(page);
  }

  return {
    async take() {
      const page = idle.pop() ?? (await create());
      taken.push(page);
      return page;
    },
    async release() {
      await Promise.all(taken.splice(0).map(empty));
      return faults.splice(0);
    },
  };
}
