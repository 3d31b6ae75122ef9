// Replays recorded trials through `belay eval`. One script plays the customer, the agent and the judge from the recordings.
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { createProject } from '../support/belay.ts';
import { callsIn, READS } from '../support/recorded-conversations.ts';
import { describeWithSharedData, readJsonLines } from '../support/shared-data.ts';

/** The first message carries the recording's id, since some recordings open alike. */
const script = (file) => `
import { readFileSync } from 'node:fs';
const recordings = readFileSync(${JSON.stringify(file)}, 'utf8').trim().split('\\n').map((line) => JSON.parse(line));
const unplayed = new Set(recordings);
const of = (role, messages) => messages.filter((message) => message.role === role);

function customer({ system, messages }, recording) {
  if (recording) {
    const next = of('user', recording.messages)[of('assistant', messages).length];
    return next === undefined || next === recording.messages.at(-1) ? '[END]' : next.content;
  }
  const task = Number(/Task (\\d+)$/.exec(system)[1]);
  const next = [...unplayed].find((it) => it.task === task);
  unplayed.delete(next);
  return '(' + next.id + ') ' + next.messages[0].content;
}

function agent({ messages }, recording) {
  const reply = of('assistant', recording.messages)[of('assistant', messages).length];
  if (reply === undefined) return 'The recording ends here.';
  const calls = (reply.tool_calls ?? []).map(({ function: call }) => ({ tool: call.name, args: JSON.parse(call.arguments) }));
  return { text: reply.content ?? '', calls };
}

function judge({ messages: [{ text }] }, recording) {
  if (!text.includes('name="agent"')) return '{"pass": false}';
  const made = [...text.matchAll(/name="call">\\n(\\w+) .*\\nok/g)].map(([, tool]) => tool);
  const recorded = recording.messages.flatMap((it) => it.tool_calls ?? []).map((call) => call.function.name);
  if (made.join() !== recorded.join()) throw new Error(recording.id + ' was not played as recorded');
  return JSON.stringify({ pass: recording.reward === 1 });
}

export default (prompt) => {
  const id = prompt.messages.slice(0, 2).map(({ text }) => /\\((airline-\\d+-\\d)\\)/.exec(text)?.[1]).find(Boolean);
  return ({ customer, judge }[prompt.definition] ?? agent)(prompt, recordings.find((it) => it.id === id));
};
`;

function answersIn({ messages }) {
  const results = messages.filter(({ role }) => role === 'tool');
  return callsIn(messages).map((call, index) => ({ ...call, result: results[index].content }));
}

describeWithSharedData('belay eval, on recorded trials', 'conversations', (folder) => {
  it('gives the pass^k of their rewards', { timeout: 600_000 }, async () => {
    const file = join(folder, 'airline-gpt-4o.jsonl');
    const recordings = readJsonLines<any>(file);
    const tools = recordings[0].tools.map(({ function: { name, description, parameters } }) => ({
      name,
      description,
      effect: READS.test(name) ? 'read' : 'write',
      input: parameters,
      http: { url: '${NEVER_SET}/' + name },
    }));
    // One recorded call gives its flights more fields than the schema lists.
    const update = tools.find(({ name }) => name === 'update_reservation_flights');
    update.input.properties.flights.items.additionalProperties = true;
    const project = createProject({
      'belay.yaml': { models: { default: { standIn: './recordings.mjs' } } },
      'recordings.mjs': script(file),
      'tools/airline.yaml': tools,
      'agents/airline.yaml': {
        name: 'airline',
        instructions: recordings[0].system,
        tools: tools.map(({ name }) => ({ name, authority: 'auto' })),
        loop: { maxSteps: 50 },
      },
      'evals/airline/tasks.json': JSON.stringify(
        [...new Set(recordings.map(({ task }) => task))].map((task) => ({
          name: `task ${task}`,
          customer: { brief: `Task ${task}`, maxTurns: 50 },
          answers: recordings.filter((recording) => recording.task === task).flatMap(answersIn),
          expect: [{ judge: 'The recorded reward is 1.' }],
        })),
      ),
    });
    onTestFinished(() => project.close());

    const { code, stdout, stderr } = await project.belay(['eval', '--repeat', '4', '--json']);

    expect(stderr).toBe('');
    const report = JSON.parse(stdout);
    const trials = report.results.flatMap((result) => result.trials);
    expect(trials.filter(({ findings }) => !findings[0]?.modelLabelled)).toEqual([]);
    expect(report).toMatchObject({ cases: 25, trials: 100, errors: 0, comparison: null });
    expect(report.passK.map((value) => value.toFixed(3))).toEqual(['0.310', '0.193', '0.170', '0.160']);
    expect(code).toBe(1);
  });
});
