// Whether ten times the size costs ten times the CPU, and not a hundred. It reads /proc, so it needs Linux.
import type { ScriptedCall } from '../test/support/model-server.ts';
import { agentWith, createScripted, type Scripted } from '../test/support/scripted.ts';
import { json, type ToolReply } from '../test/support/tool-server.ts';
import { cpuMs } from './speed/processes.mjs';

const LEAST_CPU_MS = 500;

type Script = ReturnType<Scripted['script']>;
type Server = Awaited<ReturnType<Scripted['project']['serve']>>;

const times = <T>(length: number, make: (index: number) => T): T[] =>
  Array.from({ length }, (_, index) => make(index));
const rows = (kilobytes: number): object[] =>
  times(kilobytes * 20, (id) => ({ id, name: 'Ada Lovelace', tags: ['gold'] }));

const loop = { maxSteps: 1000, maxToolCalls: 1000 };
const scripted = await createScripted(() => ({ 'agents/agent.yaml': agentWith('agent', { loop }) }));
const call = (n: number, ...replies: ToolReply[]): ScriptedCall =>
  scripted.endpoint(...replies).call('read', { n });

const CASES: [what: string, usualSize: number, script: (size: number) => Script][] = [
  ["KB of an intent's input", 90, (size) => scripted.script([], { input: { rows: rows(size) } })],
  ["KB of a tool's result", 400, (size) => scripted.script([{ calls: [call(0, json(rows(size)))] }])],
  ['calls in a step', 12, (size) => scripted.script([{ calls: times(size, call) }])],
  ['steps in a run', 25, (size) => scripted.script(times(size, (n) => ({ calls: [call(n)] })))],
];

async function cpuOfOneRun(belay: Server, script: () => Script): Promise<number> {
  const before = cpuMs([belay.child.pid]);
  let runs = 0;
  for (; cpuMs([belay.child.pid]) - before < LEAST_CPU_MS; runs++) {
    const { status } = await belay.post('/api/agent-runs?wait=5m', script().intent);
    if (status !== 'completed') throw new Error(`A run was ${status}.`);
  }
  return (cpuMs([belay.child.pid]) - before) / runs;
}

try {
  const belay = await scripted.project.serve([], { NODE_OPTIONS: '--max-old-space-size=256' });
  for (const [what, size, script] of CASES) {
    // The first round warms the code up.
    await cpuOfOneRun(belay, () => script(size * 4));
    const usual = await cpuOfOneRun(belay, () => script(size));
    const tenfold = await cpuOfOneRun(belay, () => script(size * 10));
    console.log(
      `${size} ${what}: ${usual.toFixed()} ms; ${size * 10}: ${tenfold.toFixed()} ms, ${(tenfold / usual).toFixed(1)} times`,
    );
  }
} finally {
  await scripted.close();
}
