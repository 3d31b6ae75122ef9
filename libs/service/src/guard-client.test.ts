import { expect, it } from 'vitest';
import { reportThroughGuard } from './guard-client.ts';

it("takes a guard's confirmation that has travelled as JSON, which drops its empty value", async () => {
  const bus = { request: async () => JSON.parse(JSON.stringify({ ok: true, value: undefined })) };
  expect(await reportThroughGuard({ bus }, {})).toBe(true);
});
