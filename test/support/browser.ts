// Finds a Chromium for the console's tests. Without one they are skipped, unless BELAY_TEST_BROWSER=required.
import { chromium } from 'playwright-core';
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
