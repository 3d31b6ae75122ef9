import { randomUUID } from 'node:crypto';
import { signalReport, type SignalReceipt } from '@belay/contracts';
import type { Command } from 'commander';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { readJsonOption } from '../json-option.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { count } from '../views/format.ts';
import { carryOn } from '../watch/carry-on.ts';

interface SignalOptions extends JsonOption {
  readonly id?: string;
  readonly data?: string;
}

export function addSignal(program: Command): void {
  addCommand(program, 'signal', 'answer the calls that wait for an event')
    .argument('<event>', 'the name of the event')
    .argument('<key>', 'the signal key, which says what the event is about')
    .option('--data <json>', 'what the calls are told, as a JSON object or @file')
    .option('--id <id>', 'makes the command safe to repeat')
    .action(send);
}

async function send(event: string, key: string, options: SignalOptions): Promise<void> {
  const { json = false, id = randomUUID() } = options;
  const report = checked('signal', signalReport, {
    id,
    event,
    key,
    data: await readJsonOption('--data', options.data),
  });
  const { receipt, embedded } = await withLedger(async (connection) => ({
    receipt: await connection.client.sendSignal(report),
    embedded: connection.embedded,
  }));
  if (json) printJson(receipt);
  else print(safeLine(describe(receipt)));
  if (!embedded || receipt.calls === 0) return;
  await carryOn(receipt.runIds, (it) => it.type === 'wait_ended' && it.signal?.id === id, {
    quiet: json,
    what: 'signal',
  });
}

function describe({ id, calls, runIds }: SignalReceipt): string {
  if (calls === 0) return `No call waits for the signal ${id} yet. It is kept for seven days.`;
  return `The signal ${id} answers ${count(calls, 'call')}: run ${runIds.join(', ')}.`;
}
