import { InvalidArgumentError, type Command } from 'commander';
import { addCommand, type JsonOption } from '../command.ts';
import type { EvalOptions } from '../evals/evaluate.ts';
import { useKeptTrial } from '../evals/kept-trials.ts';

/** They take a run's id, and only read. */
const READERS = ['show', 'replay', 'export'];
const MOST_AT_ONCE = 64;

function wholeNumber(most = Infinity): (text: string) => number {
  return (text) => {
    if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('Expected a whole number above zero.');
    if (Number(text) > most) throw new InvalidArgumentError(`Expected at most ${most}.`);
    return Number(text);
  };
}

function dollars(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError('Expected an amount above zero, such as 2.50.');
}

export function addEval(program: Command): void {
  const command = addCommand(
    program,
    'eval',
    'play the cases in evals/ through the agents, with answers in place of the tools',
  )
    .argument('[agent]', "only this agent's cases")
    .option('--case <words>', 'only the cases with these words in their name')
    .option('--repeat <count>', 'how many trials each case gets', wholeNumber(), 1)
    .option(
      '--against <folder or version>',
      'compare with another definitions folder, or a published version',
    )
    .option('--max-usd <dollars>', 'call no model once this much is spent', dollars)
    .option('--concurrency <count>', 'how many trials run at once', wholeNumber(MOST_AT_ONCE), 4)
    .option('--junit <file>', 'also write the results as JUnit XML')
    .action(async (agent: string | undefined, options: EvalOptions) => {
      process.exitCode = await (await import('../evals/evaluate.ts')).evaluate(agent, options);
    });
  addCommand(command, 'add', "make a case of a run's conversation, with its recorded results, masked")
    .argument('<runId>', 'the last turn to take')
    .option('--name <name>', 'what to call the case')
    .action(async (runId: string, options: JsonOption & { name?: string }) =>
      (await import('../evals/add-case.ts')).addCase(runId, options),
    );
}

/** Lets the commands that read a run find those of a trial that was kept. */
export async function findTrialRun(_: Command, command: Command): Promise<void> {
  const [runId] = command.args;
  if (runId !== undefined && READERS.includes(command.name())) await useKeptTrial(runId);
}
