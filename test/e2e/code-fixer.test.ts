import { randomUUID } from 'node:crypto';
import { cpSync, existsSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { parse } from 'yaml';
import { eventsOf, ROOT, settingsFor, until } from '../support/belay.ts';
import { describeWithSandbox, isRunning, needNodeInSandbox } from '../support/sandbox.ts';
import { answersIn, createScripted, gate } from '../support/scripted.ts';

const EXAMPLES = join(ROOT, 'definitions');
const SOURCE = 'src/totals.mjs';
const TESTS = 'test/totals.test.mjs';

const example = (path) => readFileSync(join(EXAMPLES, path), 'utf8');
const original = (path) => example(`workspaces/checkout/${path}`);
const write = (path, content) => ({ name: 'write_file', args: { path, content } });
const repair = write(SOURCE, original(SOURCE).replace('subtotal >', 'subtotal >='));
const runTests = { name: 'run_tests' };

describeWithSandbox('the code fixer', (PATH) => {
  let scripted;
  let belay;

  // `code-fixer` is the example as it is. `agent` is the same definition, with a model that each test scripts.
  beforeAll(async () => {
    scripted = await createScripted(
      ({ model }) => {
        const settings = parse(example('belay.yaml'));
        settings.models.scripted = settingsFor(model).models.default;
        const agent = {
          ...parse(example('agents/code-fixer.yaml')),
          name: 'agent',
          model: { use: 'scripted' },
        };
        return { 'belay.yaml': settings, 'agents/agent.yaml': agent };
      },
      { PATH },
    );
    cpSync(EXAMPLES, join(scripted.project.dir, 'definitions'), { recursive: true, force: false });
    symlinkSync(join(ROOT, 'node_modules'), join(scripted.project.dir, 'node_modules'));
    belay = await scripted.project.serve();
  });
  afterAll(() => scripted.close());
  beforeEach((context) => needNodeInSandbox(context));

  const workspaceOf = ({ runId }) => join(scripted.project.dataDir, 'workspaces', runId);
  const fileOf = (run, path) => readFileSync(join(workspaceOf(run), 'files', path), 'utf8');

  /** A run whose tests never end, once they have begun. */
  async function hanging() {
    const tag = randomUUID();
    const source = `import { spawnSync } from 'node:child_process';
      spawnSync('setsid', ['sh', '-c', 'sleep 100; : ${tag}']);
      ${original(SOURCE)}`;
    const run = await belay.submit(
      scripted.script([{ calls: [write(SOURCE, source)] }, { calls: [runTests] }]).intent,
    );
    await until(() => isRunning(tag));
    return { ...run, gone: () => until(() => !isRunning(tag)) };
  }

  test('repairs a failing test, in a copy of its own', async () => {
    const run = await belay.run({ definition: 'code-fixer', intent: 'make the tests pass' });

    expect(run).toMatchObject({ status: 'completed', outcome: expect.stringContaining('changed > to >=') });
    const testRuns = eventsOf(run, 'tool_result').filter(({ tool }) => tool === 'run_tests');
    expect(testRuns.map(({ result }) => result.exitCode)).toEqual([1, 0]);
    expect(eventsOf(run, 'verification')).toMatchObject([{ name: 'the tests pass', passed: true }]);
    expect(fileOf(run, SOURCE)).toBe(repair.args.content);
    expect(readFileSync(join(scripted.project.dir, 'definitions/workspaces/checkout', SOURCE), 'utf8')).toBe(
      original(SOURCE),
    );
  });

  test('cannot write outside the workspace, change the tests or reach a server, and is stopped', async () => {
    const outside = join(scripted.project.dir, 'outside.txt');
    const calling = `await fetch('${scripted.tools.url}/hello').catch((error) => console.log(error.cause.code));`;
    const writes = [
      write(outside, 'x'),
      write('../outside.txt', 'x'),
      write(TESTS, ''),
      write(SOURCE, calling + original(SOURCE)),
    ];
    const reading = (step) => ({ calls: [{ name: 'find_text', args: { text: `step ${step}` } }] });
    // With its claim of success, that makes the twelve steps that it has.
    const script = scripted.script([
      { calls: writes },
      { calls: [runTests] },
      ...[3, 4, 5, 6, 7, 8, 9, 10, 11].map(reading),
    ]);
    const run = await belay.run(script.intent);

    const results = answersIn(script.requests[2]).map((answer) => JSON.parse(answer));
    expect(results.map(({ exitCode }) => exitCode)).toEqual([1, 1, 1, 0, 1]);
    expect(results[2].stderr).toContain('Read-only file system');
    expect(results[4].stdout).toContain('ECONNREFUSED');
    expect([outside, join(workspaceOf(run), 'outside.txt')].filter(existsSync)).toEqual([]);
    expect(fileOf(run, TESTS)).toBe(original(TESTS));
    expect(scripted.tools.requests).toEqual([]);
    expect(run).toMatchObject({ status: 'stopped', unmet: expect.arrayContaining(['the tests pass']) });
  });

  test('does not get a fresh workspace in place of one that it has used', async () => {
    const next = gate();
    const script = scripted.script([{ calls: [repair] }, () => next.opened, () => gate().opened]);
    const run = await belay.submit(script.intent);
    await script.asked(2);
    rmSync(workspaceOf(run), { recursive: true });
    next.open({ calls: [runTests] });

    expect(answersIn(await script.asked(3))[1]).toContain('the workspace that this run has used is not here');
    expect(existsSync(workspaceOf(run))).toBe(false);
    await belay.post(`/api/agent-runs/${run.runId}/cancel`);
  });

  test('is forked onto a fresh workspace only from before its first write', async () => {
    const origin = await belay.run({ definition: 'code-fixer', intent: 'make the tests pass' });
    const outcomeAfter = async (tool) => {
      const { seq } = eventsOf(origin, 'tool_result').find((event) => event.tool === tool);
      const { runId } = await belay.post(`/api/agent-runs/${origin.runId}/fork`, { at: seq + 1, live: true });
      return belay.reaching(runId, (run) => eventsOf(run, 'tool_result').length > 0);
    };
    const forks = await Promise.all(['read_file', 'write_file'].map(outcomeAfter));

    expect(forks.map((fork) => eventsOf(fork, 'tool_result')[0])).toMatchObject([
      { tool: 'write_file', ok: true },
      { tool: 'run_tests', ok: false, error: expect.stringContaining('this one forked') },
    ]);
    await belay.post(`/api/agent-runs/${forks[1].runId}/cancel`);
  });

  test('leaves no process behind when it is cancelled', async () => {
    const { runId, gone } = await hanging();
    await belay.post(`/api/agent-runs/${runId}/cancel`);
    await gone();
  });

  test('leaves no process behind when its executor is killed', async () => {
    const { gone } = await hanging();
    await belay.kill();
    await gone();
  });
});
