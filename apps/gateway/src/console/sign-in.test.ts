import { expect, it, vi } from 'vitest';
import { SignInController } from './sign-in.controller.ts';

function start(now: number, signIn?: { code: string; expiresAt: number }) {
  const ask = vi.fn(async () => ({}));
  const controller = new SignInController({ signIn }, { clock: { now: () => now } }, { ask } as never);
  return { ask, use: () => controller.signIn({ body: { code: 'code' }, reply: { header: vi.fn() } }) };
}

it('makes one key when a link is followed twice at once', async () => {
  const { ask, use } = start(999, { code: 'code', expiresAt: 1000 });

  expect(await Promise.allSettled([use(), use()])).toMatchObject([
    { status: 'fulfilled' },
    { status: 'rejected' },
  ]);
  expect(ask).toHaveBeenCalledOnce();
});

it('refuses a link that has expired, or that this process did not print', async () => {
  await expect(start(1000, { code: 'code', expiresAt: 1000 }).use()).rejects.toThrow('has expired');
  await expect(start(0).use()).rejects.toThrow('has expired');
});
