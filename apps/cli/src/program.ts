import { Command } from 'commander';
import { addApprovals } from './commands/approvals.ts';
import { addBacktest } from './commands/backtest.ts';
import { addBudgets } from './commands/budgets.ts';
import { addChat } from './commands/chat.ts';
import { addCheck, addPublish } from './commands/definitions.ts';
import { addDoctor } from './commands/doctor.ts';
import { addErase } from './commands/erase.ts';
import { addEval, findTrialRun } from './commands/eval.ts';
import { addHalts } from './commands/halts.ts';
import { addInit } from './commands/init.ts';
import { addKeys } from './commands/keys.ts';
import { addLegalHolds } from './commands/legal-holds.ts';
import { addNotes } from './commands/notes.ts';
import { addProjections } from './commands/projections.ts';
import { addReplay } from './commands/replay.ts';
import { addRetry } from './commands/retry.ts';
import { addRollouts } from './commands/rollouts.ts';
import { addRun } from './commands/run.ts';
import { addRuns } from './commands/runs.ts';
import { addSeals } from './commands/seals.ts';
import { addServe } from './commands/serve.ts';
import { addSignal } from './commands/signal.ts';
import { addStore } from './commands/store.ts';
import { addTypes } from './commands/types.ts';
import { addUndo } from './commands/undo.ts';
import { addUsage } from './commands/usage.ts';
import { loadDotEnv } from './environment.ts';
import { limitYoungGeneration } from './runtime/heap.ts';
import { safeText } from './terminal/safe-text.ts';

const COMMANDS = [
  addInit,
  addCheck,
  addPublish,
  addRollouts,
  addTypes,
  addServe,
  addDoctor,
  addRun,
  addChat,
  addRuns,
  addRetry,
  addUndo,
  addReplay,
  addBacktest,
  addEval,
  addApprovals,
  addSignal,
  addHalts,
  addKeys,
  addNotes,
  addBudgets,
  addUsage,
  addProjections,
  addSeals,
  addErase,
  addLegalHolds,
  addStore,
];

export function createProgram(version: string): Command {
  const program = new Command('belay')
    .description('Run LLM agents whose every tool call is checked, granted and logged.')
    .version(version)
    .option('--json', 'print only JSON on stdout')
    .addHelpText('after', '\nStart with:\n  belay init\n  belay run assistant hello')
    .configureOutput({ outputError: (text, write) => write(safeText(text)) })
    .exitOverride()
    .hook('preAction', (_, command) => {
      if (command.name() === 'serve') limitYoungGeneration();
    })
    .hook('preAction', loadDotEnv)
    .hook('preAction', findTrialRun)
    .hook('preAction', passOnJson);
  for (const add of COMMANDS) add(program);
  return program;
}

/** The program takes `--json` for itself wherever it stands, before a command or after it. */
function passOnJson(program: Command, command: Command): void {
  command.setOptionValue('json', program.getOptionValue('json'));
}
