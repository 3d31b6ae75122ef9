import { shorten, type RunEvent, type RunStatus, type Summary } from '@belay/contracts';
import { safeLine, safeText } from '../terminal/safe-text.ts';
import { paint, type Tone } from '../terminal/style.ts';
import { describeEvent, toneOf } from './event-text.ts';
import { count, formatCost, formatElapsed, formatTime } from './format.ts';
import { describeWait } from './wait.ts';

const VALUE_LENGTH = 160;
const TYPE_WIDTH = 'tool_attempt_failed'.length;
const STATUS_TONES: Record<RunStatus, Tone | undefined> = {
  running: undefined,
  waiting: 'yellow',
  completed: 'green',
  handed_off: 'yellow',
  stopped: 'yellow',
  cancelled: 'yellow',
  failed: 'red',
};

export function formatHeading({
  runId,
  definition,
  definitionVersion,
  startedAt,
  forkedFrom,
  resultOf,
  retryOf,
  undoOf,
}: Summary): string {
  const origin = forkedFrom ? `, forked from ${forkedFrom.runId} at ${forkedFrom.seq}` : '';
  const cause = resultOf ? `, for the result of ${resultOf.tool} in run ${resultOf.runId}` : '';
  const sequel = retryOf ? `, a retry of ${retryOf}` : undoOf ? `, the undo of ${undoOf}` : '';
  const details = `${definition} v${definitionVersion}, started ${formatTime(startedAt)}${origin}${sequel}${cause}`;
  return `${paint('bold', safeLine(`Run ${runId}`))}  ${safeLine(details)}`;
}

/** One entry: place in the log, time since the start, type, and what happened. */
export function formatEvent(event: RunEvent, startedAt: string, full = false): string {
  const elapsed = formatElapsed(Date.parse(event.at) - Date.parse(startedAt));
  const place = `${String(event.seq).padStart(4)} ${elapsed.padStart(6)}  `;
  const type = `${event.type.padEnd(TYPE_WIDTH)}  `;
  const lines = describeEvent(event.type, event, full ? (text) => text : abridge).flatMap((line) =>
    full ? safeText(line).split('\n') : safeLine(line),
  );
  // Such a field may be empty in the event itself, and must not pass for empty.
  for (const [field, { bytes }] of full ? [] : Object.entries(event.refs ?? {})) {
    lines.push(safeLine(`(${field} is ${count(bytes, 'byte')}; \`belay show --full\` prints it)`));
  }
  const indent = ' '.repeat(place.length + type.length);
  return paint('dim', place) + paint(toneOf(event), type) + lines.join(`\n${indent}`);
}

function abridge(text: string): string {
  return shorten(text.trim(), VALUE_LENGTH);
}

/** How the run stands, what it cost, and what it left undone. */
export function formatStanding(summary: Summary): string {
  const { status, fault, unmet, waitingFor, blockedBy } = summary;
  const blame = fault === null ? '' : `, fault: ${fault}`;
  const wait = waitingFor === null ? '' : waitingFor === 'halt' ? ' on a halt' : ` for ${waitingFor}`;
  return [
    `${paint(STATUS_TONES[status], status + wait)}${blame}  ${paint('dim', formatCost(summary))}`,
    ...(blockedBy ? [`blocked by ${blockedBy.kind}: ${safeLine(blockedBy.detail)}`] : []),
    ...(summary.pending ?? []).map(({ tool, callId }) => safeLine(`pending: ${tool} (${callId})`)),
    ...(summary.waits ?? []).map((it) => safeLine(describeWait(it))),
    ...unmet.map((item) => `unmet: ${safeLine(item)}`),
    ...(summary.retriedBy ? [safeLine(`its retry is run ${summary.retriedBy}`)] : []),
    ...(summary.undoneBy ? [safeLine(`its undo is run ${summary.undoneBy}`)] : []),
  ].join('\n');
}
