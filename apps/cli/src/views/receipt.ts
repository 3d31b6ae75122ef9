import type { ReceiptCall, RunReceipt } from '@belay/contracts';
import { safeLine } from '../terminal/safe-text.ts';
import { formatCost, formatTime } from './format.ts';

export function formatReceipt(receipt: RunReceipt): string[] {
  const { runId, at, erasureId, definition, version, status, startedAt, endedAt, calls } = receipt;
  return [
    `Run ${runId} was erased at ${formatTime(at)}, in erasure ${erasureId}. Its receipt says:`,
    `${definition} v${version}, from ${formatTime(startedAt)} to ${formatTime(endedAt)}, ${status}, ${formatCost(receipt)}`,
    ...calls.map(formatCall),
  ].map(safeLine);
}

function formatCall({ tool, verdict, ok, approvers, amounts = [] }: ReceiptCall): string {
  const facts = [
    verdict,
    ...(approvers ? [`approved by ${approvers.join(' and ')}`] : []),
    ...amounts.map(({ budget, amount }) => `${amount} of ${budget}`),
    ...(ok === undefined ? [] : [ok ? 'ok' : 'error']),
  ];
  return `- ${tool}: ${facts.join(', ')}`;
}
