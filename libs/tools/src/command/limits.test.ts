import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { describeWithSandbox, needNodeInSandbox } from '../../../../test/support/sandbox.ts';
import { createTools } from '../index.ts';
import { invocation, spec } from '../testing/fixtures.ts';

const MIB = 2 ** 20;
/** A command that no limit stops ends by itself, and fails its test. */
const LINGER = 20;
const holding = (mebibytes, seconds = LINGER) =>
  `${process.execPath.replace(/.*\//, '')} -e 'b = Buffer.alloc(${mebibytes * MIB}, 1); setTimeout(() => b, ${seconds * 1000})'`;
const sleepers = (count) => `for i in $(seq ${count}); do (sleep ${LINGER} &); done; sleep ${LINGER}`;
const writing = (file, mebibytes) => `head -c ${mebibytes * MIB} /dev/zero > src/${file}`;
const stopped = (status, words) => ({ status, error: expect.stringContaining(words) });

function executor(PATH, limits, unsandboxed = []) {
  const root = mkdtempSync(join(tmpdir(), 'belay-limits-'));
  const commands = {
    dataDir: root,
    definitionsDir: root,
    unsandboxed,
    retentionMs: 60_000,
    standingOf: async () => 'over',
  };
  const tools = createTools({ environment: { PATH }, importModule: async () => ({}), commands });
  onTestFinished(() => tools.close().finally(() => rmSync(root, { recursive: true })));
  const workspace = { writable: ['src'], network: false, ...limits };
  const sh = (script, fields = {}) =>
    tools.perform(
      spec({ kind: 'command', argv: ['/bin/sh', '-c', script], env: {}, readOnly: false, ...fields }),
      {
        ...invocation(),
        workspace,
      },
    );
  return { sh, sizeOf: (file) => statSync(join(root, 'workspaces/run-1/files/src', file)).size };
}

describeWithSandbox('the limits of a command', (PATH) => {
  it('add up the memory of its processes', async (context) => {
    needNodeInSandbox(context);
    const { sh } = executor(PATH, { maxMemoryBytes: 100 * MIB });
    expect(await sh(holding(50, 0.2))).toMatchObject({ result: { exitCode: 0 } });
    expect(await sh(`${holding(50)} & ${holding(50)}`)).toEqual(
      stopped('unknown', 'more memory than the limit of 100MiB, which workspace.maxMemory raises'),
    );
  });

  it('count memory that forked processes share only once', async () => {
    const { sh } = executor(PATH, { maxMemoryBytes: 64 * MIB });
    const forks = 'for i in $(seq 12); do (sleep 0.3; true) & done; wait';
    const script = `text=$(head -c ${8 * MIB} /dev/zero | tr '\\0' x); ${forks}`;
    expect(await sh(script)).toMatchObject({ result: { exitCode: 0 } });
  });

  it('count orphans, and fail surely a command that could change nothing', async () => {
    const { sh } = executor(PATH, { maxProcesses: 8 });
    expect(await sh(sleepers(12), { readOnly: true })).toEqual({
      ...stopped('failed', 'more processes than the limit of 8, which workspace.maxProcesses raises'),
      transient: false,
    });
  });

  it('hold by default, until the definition raises them', async () => {
    expect(await executor(PATH, {}).sh(sleepers(260))).toEqual(stopped('unknown', 'limit of 256'));
    const brief = `for i in $(seq 260); do sleep ${LINGER} & done; sleep 0.2`;
    expect(await executor(PATH, { maxProcesses: 300 }).sh(brief)).toMatchObject({ result: { exitCode: 0 } });
  });

  it('add up the files of all commands, and let a later one delete some', async () => {
    const { sh } = executor(PATH, { maxSizeBytes: 3 * MIB });
    const tooLarge = stopped('unknown', 'larger than the limit of 3MiB, which workspace.maxSize raises');
    expect(await sh(`${writing('a', 2)}; ln src/a src/same; ln -s /usr src/usr`)).toMatchObject({
      status: 'ok',
    });
    expect(await sh(writing('b', 2))).toEqual(tooLarge);
    expect(await sh('rm src/b')).toMatchObject({ result: { exitCode: 0 } });
    expect(await sh(`${writing('b', 2)}; sleep ${LINGER}; rm src/b`)).toEqual(tooLarge);
  });

  it('count empty files, and start no writer in a workspace far past its size', async () => {
    const { sh } = executor(PATH, { maxSizeBytes: MIB / 16 });
    expect(await sh('cd src; touch $(seq 20)')).toEqual(stopped('unknown', 'workspace.maxSize'));

    const overfull = executor(PATH, { maxSizeBytes: 1024 });
    expect(await overfull.sh('true')).toMatchObject(
      stopped('failed', 'not run, because its workspace is larger'),
    );
    expect(await overfull.sh('true', { readOnly: true })).toMatchObject({ status: 'ok' });
  });

  it('refuse one huge file outright', async () => {
    const { sh, sizeOf } = executor(PATH, {});
    await sh('truncate -s 500M src/a; truncate -s 1G src/a');
    expect(sizeOf('a')).toBe(500 * MIB);
  });
});

describe.runIf(process.platform === 'linux')('with no sandbox', () => {
  it('the limits hold all the same', async () => {
    const { sh } = executor('/nowhere', { maxProcesses: 8 }, ['pay']);
    expect(await sh(sleepers(12), { env: { PATH: process.env.PATH } })).toEqual(
      stopped('unknown', 'limit of 8'),
    );
  });
});
