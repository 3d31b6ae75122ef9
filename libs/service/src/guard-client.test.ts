import { expect, it, vi } from 'vitest';
import { reportThroughGuard } from './guard-client.ts';

it("takes a guard's confirmation that has travelled as JSON, which drops its empty value", async () => {
  const bus = { request: async () => JSON.parse(JSON.stringify({ ok: true, value: undefined })) };
  expect(await reportThroughGuard({ bus }, {})).toBe(true);
});

it('leaves the report to the planner, and warns, if what a guard says cannot be read', async () => {
  const logger = { warn: vi.fn() };
  expect(await reportThroughGuard({ bus: { request: async () => 'nonsense' }, logger }, {})).toBe(false);
  expect(logger.warn).toHaveBeenCalledOnce();
});
