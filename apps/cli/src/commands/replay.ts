import { InvalidArgumentError, type Command } from 'commander';
import { asText, forkRequest, UserError, type Replay } from '@belay/contracts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { EXIT } from '../exit.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';
import { startAndWatch } from './run.ts';

export function addReplay(program: Command): void {
  addCommand(program, 'replay', 'derive a run again from its log, and name the first difference')
    .argument('<runId>')
    .option(
      '--prompt <step>',
      "print that step's request to the model, as JSON; steps count from 1",
      wholeNumber,
    )
    .option('--attempt <number>', 'with --prompt: that attempt at the step, and not the last', wholeNumber)
    .action(replay);
  addCommand(program, 'fork', 'start a run that goes on from a step of another')
    .argument('<runId>')
    .requiredOption('--at <seq>', 'an event of that run, as `belay show` numbers them', wholeNumber)
    .option('--on-version <number>', 'another version of the definition', wholeNumber)
    .option('--model <name>', 'another entry of belay.yaml that the version names')
    .option('--live', 'judge writes as in any run; without this, they all go to review')
    .option('--id <id>', 'the same id always gives the same fork')
    .action(fork);
}

function wholeNumber(text: string): number {
  if (!/^\d{1,9}$/.test(text)) throw new InvalidArgumentError('It must be a whole number.');
  return Number(text);
}

async function replay(
  runId: string,
  { json, prompt, attempt }: JsonOption & { prompt?: number; attempt?: number },
): Promise<void> {
  if (prompt !== undefined)
    return printJson(await withLedger(({ client }) => client.readPrompt(runId, prompt, { attempt })));
  if (attempt !== undefined) throw new UserError('--attempt needs --prompt, to say of which step.');
  const report = await withLedger(({ client }) => client.replayRun(runId));
  if (report.difference) process.exitCode = EXIT.negative;
  if (json) printJson(report);
  else print(...describe(report).map(safeLine));
}

function describe({ runId, events, prompts, verdicts, difference }: Replay): string[] {
  const agreeing = `${count(events, 'event')}, ${count(prompts, 'prompt')} and ${count(verdicts, 'verdict')}`;
  if (difference === null) return [`Run ${runId} replays with no difference: ${agreeing}.`];
  const { seq, message, recorded, derived } = difference;
  return [
    `Run ${runId} differs at event ${seq}. ${message}`,
    ...(recorded === undefined ? [] : [`  recorded: ${asText(recorded)}`]),
    ...(derived === undefined ? [] : [`  derived:  ${asText(derived)}`]),
    `Before it, ${agreeing} agree.`,
  ];
}

function fork(
  runId: string,
  { json, onVersion, ...options }: JsonOption & { onVersion?: number },
): Promise<void> {
  const request = checked('fork', forkRequest, { ...options, version: onVersion });
  return startAndWatch((client) => client.forkRun(runId, request), { json });
}
