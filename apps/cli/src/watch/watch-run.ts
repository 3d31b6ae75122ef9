import { hasEnded, summary, type RunEvent, type Summary } from '@belay/contracts';
import type { BelayClient, Trajectory } from '@belay/sdk';
import { print, printNote } from '../terminal/output.ts';
import { isInteractive } from '../terminal/question.ts';
import { safeLine, safeText } from '../terminal/safe-text.ts';
import { formatCall, howToDecide } from '../views/approval.ts';
import { formatHeading, formatStanding } from '../views/trajectory.ts';
import { howToEnd } from '../views/wait.ts';
import { Progress } from './progress.ts';
import { pendingApprovals, whole } from './run-log.ts';
import { RunWatcher } from './run-watcher.ts';

export interface ViewOptions {
  /** Keeps stdout clear, and asks nothing. */
  readonly quiet: boolean;
  readonly interrupted: AbortSignal;
  /** Events before this `seq` are old news. */
  readonly from?: number;
}

/** Shows a run as it goes, then how it ended or what it waits for. */
export async function watchRun(
  client: BelayClient,
  started: Summary,
  options: ViewOptions,
): Promise<Summary> {
  const { quiet, interrupted, from = 0 } = options;
  const progress = new Progress(started);
  const onEvent = (event: RunEvent): void => {
    if (!quiet && event.seq >= from) progress.show(event);
  };
  if (!quiet) print(formatHeading(started), '');
  const interactive = !quiet && isInteractive();
  const run = await new RunWatcher(client, {
    runId: started.runId,
    onEvent,
    interactive,
    interrupted,
  }).watch();

  const answered = run.status === 'completed' || run.status === 'handed_off';
  if (!quiet) {
    const isNews = run.events.some(({ type, seq }) => type === 'run_ended' && seq >= from);
    if (answered && isNews && run.outcome) print('', safeText(run.outcome));
    for (const request of interactive && !run.pending ? [] : pendingApprovals(run.events)) {
      print('', formatCall(await whole(client, request)));
    }
    print('', formatStanding(run));
  }
  if (!answered && run.outcome) printNote(safeLine(run.outcome));
  for (const hint of hintsFor(run)) printNote(hint);
  return summary.parse(run);
}

/** What a person can do to let a run go on. */
export function hintsFor({ status, waitingFor, waits = [], events, undoOf }: Trajectory): string[] {
  if (undoOf !== undefined && hasEnded(status) && status !== 'completed') {
    const goOn = `\`belay undo ${undoOf}\` goes on from here. Add --skip <callId> to leave a write as it is.`;
    return [...pendingApprovals(events).map(howToDecide), safeLine(goOn)];
  }
  if (waitingFor !== 'halt') return [...pendingApprovals(events).map(howToDecide), ...waits.map(howToEnd)];
  const parked = events.findLast((event) => event.type === 'run_parked');
  return [safeLine(`The run goes on after \`belay resume ${parked?.haltId ?? '--all'}\`.`)];
}
