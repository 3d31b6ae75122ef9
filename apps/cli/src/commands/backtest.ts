import type { Command } from 'commander';
import { runQuery, UserError, type Bundle } from '@belay/contracts';
import type { BacktestOptions, BacktestTotals, ChangedCall, UnjudgedCall } from '@belay/evidence';
import { systemClock } from '@belay/service/clock';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { EXIT } from '../exit.ts';
import { readSettings } from '../runtime/settings.ts';
import { print, printNote } from '../terminal/output.ts';
import { clearProgress, showProgress } from '../terminal/progress-bar.ts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import { Spool } from '../terminal/spool.ts';
import { count } from '../views/format.ts';
import { load, tally } from './definitions.ts';

interface Options extends JsonOption {
  readonly definition?: string;
  readonly since?: string;
  readonly failOnChange?: boolean;
}

interface Report extends BacktestTotals {
  readonly changed: Spool;
  readonly unjudged: Spool;
}

export function addBacktest(program: Command): void {
  addCommand(program, 'backtest', 'judge the recorded calls by a definitions folder, without publishing it')
    .argument('<dir>', 'the definitions folder, or a folder that holds definitions/')
    .option('--definition <name>', 'report only runs of this definition')
    .option('--since <time>', 'report only runs started since this ISO 8601 date or time')
    .option('--fail-on-change', 'exit 1 if any verdict changes, or any call cannot be judged')
    .action(run);
}

async function run(dir: string, { json = false, failOnChange, ...filters }: Options): Promise<void> {
  const { definition, since } = checked('query', runQuery, filters);
  const { bundle, problems, lines } = await load(dir);
  if (!bundle) {
    for (const line of lines) printNote(line);
    throw new UserError(`Nothing was judged: the folder has ${tally(problems)}.`);
  }
  const [changed, unjudged] = [new Spool(json ? ',' : '\n'), new Spool(json ? ',' : '\n')];
  const totals = await judgeStore(bundle, {
    definition,
    since,
    onChanged: (call) => changed.add(json ? safeJson(call) : lineOf(call)),
    onUnjudged: (call) => unjudged.add(json ? safeJson(call) : lineOf(call)),
    onProgress: (done, total) => showProgress(done, total ?? 0, `${count(done, 'event')} read`),
  }).finally(clearProgress);
  // A mistyped name must not pass for a policy that changes nothing.
  if (
    definition !== undefined &&
    totals.runs === 0 &&
    !bundle.definitions.some((it) => it.name === definition)
  )
    throw new UserError(
      `Neither the folder nor these runs have a definition named ${JSON.stringify(definition)}.`,
    );
  await (json ? printAsJson : printAsText)({ ...totals, changed, unjudged });
  if (failOnChange && changed.length + unjudged.length > 0) process.exitCode = EXIT.negative;
}

async function judgeStore(bundle: Bundle, options: BacktestOptions): Promise<BacktestTotals> {
  const { openStoreToRead } = await import('../runtime/adapters.ts');
  const { backtest } = await import('@belay/evidence');
  const { historyOf } = await import('@belay/ledger');
  const store = await openStoreToRead(readSettings(process.env));
  return backtest(historyOf(store, systemClock), bundle, options).finally(() => store.close());
}

function lineOf(call: ChangedCall | UnjudgedCall): string {
  const verdicts = 'now' in call ? `${call.was} → ${call.now}` : `was ${call.was}`;
  const asks = 'now' in call && call.asks ? ` (${call.asks.was} → ${call.asks.now})` : '';
  return safeLine(`  ${call.runId}  ${call.callId}  ${call.tool}  ${verdicts}${asks}: ${call.reason}`);
}

async function printAsJson({ changed, unjudged, ...totals }: Report): Promise<void> {
  process.stdout.write(`${safeJson(totals).slice(0, -1)},"changed":[`);
  await changed.print();
  process.stdout.write('],"unjudged":[');
  await unjudged.print();
  print(']}');
}

async function printAsText({ runs, calls, days, reviews, changed, unjudged }: Report): Promise<void> {
  for (const [heading, spool] of [
    ['Changed:', changed],
    ['Cannot be judged:', unjudged],
  ] as const) {
    if (spool.length === 0) continue;
    print(heading);
    await spool.print();
    print('\n');
  }
  const trend = `${Math.abs(reviews.morePerDay)} ${reviews.morePerDay < 0 ? 'fewer' : 'more'} a day`;
  print(
    `${count(calls, 'call')} in ${count(runs, 'run')}: ${changed.length} would change, ${unjudged.length} cannot be judged.`,
    `Reviews go from ${reviews.was} to ${reviews.now} over ${count(days, 'day')}: ${trend}.`,
  );
}
