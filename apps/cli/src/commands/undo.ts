import type { Command } from 'commander';
import { undoRequest } from '@belay/contracts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { startAndWatch } from './run.ts';

export function addUndo(program: Command): void {
  addCommand(program, 'undo', 'undo the writes of a run that has ended, newest first')
    .argument('<runId>')
    .option(
      '--skip <callId>',
      'leave this write as it is, and go past it; may be repeated',
      (callId: string, earlier: string[] | undefined) => [...(earlier ?? []), callId],
    )
    .action(undo);
}

function undo(runId: string, { json, ...options }: JsonOption): Promise<void> {
  const request = checked('undo', undoRequest, options);
  return startAndWatch((client) => client.undoRun(runId, request), { json });
}
