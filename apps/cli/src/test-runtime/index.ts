// `belay-harness/testing`
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { UserError, type Prompt } from '@belay/contracts';
import { loadFolder } from '@belay/definitions';
import { BelayClient, type Trajectory } from '@belay/sdk';
import type * as testing from '@belay/sdk/testing';
import { readSettings, SERVICES } from '../runtime/settings.ts';
import { startRuntime } from '../runtime/start.ts';
import { doublesFor } from './doubles.ts';

const POLL_MS = 10;

/** It ends with the run, whose own time-out bounds it, or with the runtime. */
async function settled(client: BelayClient, runId: string): Promise<Trajectory> {
  for (;;) {
    const run = await client.readRun(runId);
    if (run.status !== 'running') return run;
    await sleep(POLL_MS);
  }
}

/** A mistyped name would let the real tool be called. */
async function checkDoubles(
  dir: string,
  { tools = {}, env = {} }: testing.TestRuntimeOptions,
): Promise<void> {
  const { bundle } = await loadFolder(dir, { environment: env });
  const used = bundle?.definitions.flatMap((definition) => definition.tools.map(({ name }) => name));
  const unknown = used && Object.keys(tools).find((name) => !used.includes(name));
  if (unknown !== undefined) throw new UserError(`No definition in ${dir} uses a tool named ${unknown}.`);
}

export const startTestRuntime: typeof testing.startTestRuntime = async (options) => {
  const dataDir = await mkdtemp(join(tmpdir(), 'belay-test-'));
  const removeData = (): Promise<void> => rm(dataDir, { recursive: true, force: true });
  const prompts: Prompt[] = [];
  try {
    const settings = readSettings({
      BELAY_DEFINITIONS: options.definitions,
      BELAY_DATA: dataDir,
      BELAY_DRAIN: '0s',
    });
    await checkDoubles(settings.definitionsDir, options);
    const runtime = await startRuntime({
      settings,
      environment: options.env ?? {},
      services: SERVICES,
      mode: 'run',
      outside: doublesFor(options, prompts),
    });
    const client = new BelayClient({ url: runtime.url, key: runtime.adminKey });
    return {
      client,
      prompts,
      run: async (intent) => settled(client, (await client.submit(intent)).runId),
      settled: (runId) => settled(client, runId),
      stop: () => runtime.stop().finally(removeData),
    };
  } catch (error) {
    await removeData();
    throw error;
  }
};
