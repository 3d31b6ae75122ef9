// Ctrl-C at the moments that a test on a terminal cannot choose. test/e2e/cli-chat.test.ts has the rest.
import { PassThrough } from 'node:stream';
import { expect, onTestFinished, test, vi } from 'vitest';
import { MINIMAL, tempFolder } from '../../../../libs/definitions/src/testing/temp-folder.ts';
import { startTestRuntime } from '../test-runtime/index.ts';
import * as version from '../version.ts';
import { Chat } from './chat.ts';

const CTRL_C = '\u0003';
const FOLDER = {
  ...MINIMAL,
  'agents/a.yaml': 'name: a\nthread: { background: true }\ntools: [{ name: pay, authority: review }]\n',
  'tools/pay.js': `import { defineTool, z } from 'belay-harness';
    export default defineTool({ name: 'pay', description: 'Pays.', input: z.object({}), execute: () => 1 });`,
};
const until = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 10 });

/** The model answers once the test lets it, and then first proposes a payment. */
async function chatting() {
  let letAnswer;
  const mayAnswer = new Promise((resolve) => (letAnswer = resolve));
  async function model({ messages }) {
    await mayAnswer;
    return messages.at(-1).role === 'user' ? { calls: [{ tool: 'pay', args: {} }] } : 'It is pending.';
  }
  // Only the built package can find its own manifest.
  vi.spyOn(version, 'packageVersion').mockReturnValue('0.0.0');
  const belay = await startTestRuntime({ definitions: tempFolder(FOLDER), model });
  const keys = new PassThrough();
  // oxlint-disable-next-line typescript/no-unsafe-class-instance-assignment -- readline takes any readable stream
  vi.spyOn(process, 'stdin', 'get').mockReturnValue(keys);
  for (const output of [process.stdout, process.stderr]) vi.spyOn(output, 'write').mockReturnValue(true);
  const { client } = belay;
  const interrupted = new AbortController().signal;
  const held = new Chat(client, { definition: 'a', thread: 't', interactive: true, interrupted }).hold();
  onTestFinished(async () => {
    letAnswer();
    keys.end();
    await held;
    vi.restoreAllMocks();
    await belay.stop();
  });
  const statuses = async () => (await client.listRuns()).runs.map(({ status }) => status);
  return { client, keys, letAnswer, statuses };
}

test('Ctrl-C while a message is being sent stops its answer, and the chat goes on', async () => {
  const { client, keys, letAnswer, statuses } = await chatting();
  const submit = client.submit.bind(client);
  vi.spyOn(client, 'submit').mockImplementationOnce(async (intent) => {
    const started = await submit(intent);
    keys.write(CTRL_C);
    return started;
  });
  keys.write('first\r');
  await until(async () => (await statuses()).includes('cancelled'));

  letAnswer();
  keys.write('second\r');

  await until(async () => (await statuses()).includes('completed'));
  expect(await statuses()).toEqual(['completed', 'cancelled']);
});

test('Ctrl-C that arrives just after the answer leaves the calls that the answer promised', async () => {
  const { client, keys, letAnswer, statuses } = await chatting();
  const cancelRun = client.cancelRun.bind(client);
  const cancels = vi.spyOn(client, 'cancelRun').mockImplementation(async (...given) => {
    letAnswer();
    await until(async () => (await statuses()).includes('completed'));
    return cancelRun(...given);
  });
  const reads = vi.spyOn(client, 'readThread');
  keys.write('pay\r');
  await until(() => reads.mock.settledResults.some(({ type }) => type === 'fulfilled'));

  keys.write(CTRL_C);

  await until(() => cancels.mock.settledResults[0]?.type === 'fulfilled');
  expect((await client.listApprovals()).approvals).toMatchObject([{ tool: 'pay', status: 'pending' }]);
});
