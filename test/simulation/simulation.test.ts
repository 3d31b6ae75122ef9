import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plantBugs, PLANTED } from './planted.mjs';

const SLOW = { timeout: 300_000 };
const SEEDS = 60;

function simulate(...args: string[]): Promise<{ failed: boolean; output: string }> {
  return new Promise((resolve) => {
    execFile(process.execPath, [join(import.meta.dirname, 'run.mjs'), ...args], (error, stdout, stderr) =>
      resolve({ failed: error !== null, output: stdout + stderr }),
    );
  });
}

test(
  'the guarantees hold under every kind of fault, and a seed run alone has the same trace',
  SLOW,
  async () => {
    const { failed, output } = await simulate('--seeds', `${SEEDS}`, '--counts');

    expect(output).toContain(`${SEEDS} of ${SEEDS} seeds passed`);
    expect(failed).toBe(false);
    for (const fault of [
      'lost',
      'repeated',
      'late',
      'crash',
      'pause',
      'store',
      'model',
      'tool',
      'wipe',
      'clock',
      'late effect',
      'late reply',
    ])
      expect(output).toContain(`fault: ${fault}`);
    for (const event of [
      'approval_decided',
      'budget_settled',
      'checkpoint_taken',
      'turn_started',
      'fence_taken',
      'history_inherited',
      'child_waiting',
      'call_pending',
      'pending_closed',
      'signal_received',
      'wait_ended',
      'undo_proposed',
      'run_erased',
      'run_parked',
      'tool_uncertain',
      'firing_ended',
      'list_read',
    ])
      expect(output).toContain(`event: ${event}`);
    for (const moment of [
      'paid in two windows',
      'roles apart',
      'append to a stream with two owners',
      'overtaking resend conflicts',
      'overtaking resend times out',
    ])
      expect(output).toContain(moment);
    const [trace] = /trace [0-9a-f]{16}/.exec(output)!;
    expect((await simulate('--seed', `${SEEDS}`)).output).toContain(trace);
  },
);

test('each planted bug is caught by the checker meant for it', SLOW, async () => {
  const { failed, output } = await simulate('--planted');

  for (const { name, guarantee } of PLANTED)
    expect(output).toContain(`Caught "${name}" by checker ${guarantee}`);
  expect(failed).toBe(false);
  expect(new Set(PLANTED.map(({ guarantee }) => guarantee)).size).toBe(10);
});

test('a bug that no longer matches the source fails the build', () => {
  const plugin = plantBugs();
  const context = {
    error(message: string) {
      throw new Error(message);
    },
  };

  plugin.transform('const rewritten = true;', `/project/${PLANTED[0].file}`);

  expect(() => plugin.generateBundle.call(context)).toThrow(`Cannot plant "${PLANTED[0].name}"`);
});
