import axe from 'axe-core';
import type { Page } from 'playwright-core';
import { expect } from 'vitest';

/** The page, as it is now, breaks none of axe-core's default rules. Wait for what it should show first. */
export async function expectAccessible(page: Page) {
  // The Content-Security-Policy refuses a script tag, but does not bind what the browser's driver evaluates.
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source);
  const faults = await page.evaluate(async () => {
    const inPage = (window as unknown as { axe: typeof axe }).axe;
    // Preloading fetches style sheets and media again, for rules that the console has no use for.
    const { violations } = await inPage.run({ resultTypes: ['violations'], preload: false });
    return violations.flatMap(({ id, nodes }) =>
      nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`),
    );
  });
  expect(faults, `axe-core at ${page.url()}`).toEqual([]);
}
