import type { Command } from 'commander';
import { intent, type Summary } from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { readAttachments } from '../attach-option.ts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withWorkers } from '../connection.ts';
import { EXIT, NegativeResult } from '../exit.ts';
import { readJsonOption } from '../json-option.ts';
import { interruption } from '../signals.ts';
import { printJson } from '../terminal/output.ts';
import { watchRun } from '../watch/watch-run.ts';
import { watchUndoOf } from '../watch/watch-undo.ts';

interface RunOptions extends JsonOption {
  readonly input?: string;
  readonly attach?: string[];
  readonly id?: string;
  readonly thread?: string;
  readonly onBehalfOf?: string;
  readonly metadata?: string;
}

export function addRun(program: Command): void {
  addCommand(program, 'run', 'start a run and show its steps; Ctrl-C cancels it')
    .argument('<definition>', 'the agent to run')
    .argument('<intent>', 'what it should do, in quotes')
    .option('--input <json>', 'a JSON object for the run, or @file')
    .option(
      '--attach <file>',
      'an image or a file for the model; may be repeated',
      (file, files?: string[]) => [...(files ?? []), file],
    )
    .option('--id <id>', 'the same id always gives the same run')
    .option('--thread <name>', 'the conversation to go on with')
    .option('--on-behalf-of <person>', 'whom the run is for')
    .option('--metadata <json>', 'a JSON object to keep with the run, or @file')
    .action(run);
}

async function run(
  definition: string,
  text: string,
  { json = false, attach, ...options }: RunOptions,
): Promise<void> {
  const request = checked('intent', intent, {
    ...options,
    definition,
    intent: text,
    input: await readJsonOption('--input', options.input),
    attachments: attach && (await readAttachments(attach)),
    metadata: await readJsonOption('--metadata', options.metadata),
  });
  await startAndWatch((client) => client.submit(request), { json });
}

export async function startAndWatch(
  start: (client: BelayClient) => Promise<Summary>,
  { json = false }: JsonOption,
): Promise<void> {
  const interrupted = interruption();
  await withWorkers(async ({ client, embedded }) => {
    if (interrupted.aborted) throw new NegativeResult('Interrupted before the run started.');
    const last = await watchRun(client, await start(client), { quiet: json, interrupted });
    if (json) printJson(last);
    if (embedded && last.status !== 'completed')
      await watchUndoOf(client, last.runId, { quiet: json, interrupted });
    if (last.status !== 'completed') process.exitCode = EXIT.negative;
  });
}
