// Bugs that the checkers must catch. They exist only in a bundle that the simulator builds for the purpose.
// Each swaps one expression of the product's source, `right`, for `wrong`. `seed` is only where the search for a
// breach begins: a change to the product may move the first one, which then takes longer to find.
export const PLANTED = [
  {
    name: 'take an append that timed out for stored',
    guarantee: 1,
    seed: 14,
    file: 'libs/journal/src/stream-io.ts',
    right: 'appendWithResends(store, stream, expected, records)',
    wrong: `store.append(stream, expected, records).catch(() => 'appended')`,
  },
  {
    name: 'never announce lost work again',
    guarantee: 1,
    seed: 112,
    file: 'libs/core/src/run/due.ts',
    right: 'lookAgainAt(state, now)',
    wrong: 'Infinity',
  },
  {
    name: 'grant a call that needs review',
    guarantee: 2,
    seed: 8,
    file: 'libs/core/src/run/checks.ts',
    right: `exhausted || !known ? 'denied' : verdict.result`,
    wrong: `exhausted || verdict.result === 'denied' ? 'denied' : 'allowed'`,
  },
  {
    name: 'forget the calls of earlier turns',
    guarantee: 2,
    seed: 4,
    file: 'libs/policy/src/conversation-reader.ts',
    right: 'joined(known.stretch, added)',
    wrong: 'known.stretch',
  },
  {
    name: 'grant siblings their calls without a fence',
    guarantee: 2,
    seed: 58,
    file: 'apps/ledger/src/conversations/fences.ts',
    right: 'hasRivals(state, verdicts[0]?.runsSeen)',
    wrong: 'false',
  },
  {
    name: 'count a second vote by one person',
    guarantee: 2,
    seed: 10,
    file: 'libs/core/src/run/approvals.ts',
    right: 'hasVoted(votes, command.actor)',
    wrong: 'false',
  },
  {
    name: 'let a confirmation cover edited arguments',
    guarantee: 2,
    seed: 82,
    file: 'libs/policy/src/consent.ts',
    right: '!covers(call.confirmation, args)',
    wrong: '!call.confirmation',
  },
  {
    name: 'approve past a message that was not seen',
    guarantee: 2,
    seed: 27,
    file: 'libs/core/src/run/later-messages.ts',
    right: 'newest === undefined || newest === seen',
    wrong: 'true',
  },
  {
    name: 'retry an uncertain write',
    guarantee: 3,
    seed: 28,
    file: 'libs/core/src/run/attempts.ts',
    right: `toolOf(draft.definition, call.tool).effect !== 'write'`,
    wrong: 'true',
  },
  {
    name: 'accept a stale claim',
    guarantee: 3,
    seed: 65,
    file: 'apps/tool-executor/src/executor.ts',
    right: 'platform.uniqueId()',
    // The ledger then takes a second executor's claim for a resend of the first's.
    wrong: 'work.id',
  },
  {
    name: 'retry before settlesWithin has passed',
    guarantee: 3,
    seed: 159,
    file: 'libs/core/src/run/settling.ts',
    right: 'settlesWithinOf(tool)',
    wrong: '0',
  },
  {
    name: 'trust an early retry that nobody listened for',
    guarantee: 3,
    seed: 497,
    file: 'libs/core/src/run/settling.ts',
    right: "fate === 'unknown' && !unanswered",
    wrong: 'false',
  },
  {
    name: 'time settlesWithin by the wall clock',
    guarantee: 3,
    seed: 743,
    file: 'apps/ledger/src/work/settlements.ts',
    right: 'leftMs > 0',
    wrong: 'false',
  },
  {
    name: 'grant before reserving',
    guarantee: 4,
    seed: 1,
    file: 'apps/ledger/src/budgets/budgets.ts',
    right: 'await this.reserve(run, verdict.spend, callPurpose(verdict), call.holds)',
    wrong: '(this.reserve(run, verdict.spend, callPurpose(verdict), call.holds).catch(() => {}), [])',
  },
  {
    name: 'forget what was spent before a checkpoint',
    guarantee: 4,
    seed: 11,
    file: 'libs/journal/src/checkpoint-format.ts',
    right: `content['state']`,
    wrong: `source.startsWith('budget-') ? { ...content.state, used: '0' } : content.state`,
  },
  {
    name: 'spend from the window in which the run began',
    guarantee: 4,
    seed: 26,
    file: 'apps/ledger/src/budgets/budgets.ts',
    right: 'windowOf(spec, this.#log.clock.now())',
    wrong: 'windowOf(spec, Date.parse(run.summary.startedAt))',
  },
  {
    name: 'publish no outcome again after a wipe',
    guarantee: 5,
    seed: 70,
    file: 'apps/ledger/src/outbox/relay.ts',
    right: 'this.#epoch !== null && epoch !== this.#epoch',
    wrong: 'false',
  },
  {
    name: 'fold differently in pages than all at once',
    guarantee: 6,
    seed: 2,
    file: 'libs/projections/src/runs.ts',
    right: 'stored.status !== status',
    wrong: 'false',
  },
  {
    name: 'run tools from the latest version',
    guarantee: 7,
    seed: 29,
    file: 'apps/tool-executor/src/executor.ts',
    right: 'runs.definition(work.definition, work.definitionVersion, asWorker(work))',
    wrong: `ledger.ask('read_definition', { name: work.definition }, asWorker(work))`,
  },
  {
    name: 'call a tool that the latest version forbids',
    guarantee: 7,
    seed: 21,
    file: 'apps/ledger/src/runs/successors.ts',
    right: 'takesRuns(versions, version)',
    wrong: 'true',
  },
  {
    name: 'let a claim pass a halt',
    guarantee: 7,
    seed: 264,
    file: 'apps/ledger/src/work/claims.ts',
    right: 'this.#control.confirmedObstacle(run, toolOf(run))',
    wrong: 'undefined',
  },
  {
    name: 'end a run as if an unknown call had failed',
    guarantee: 8,
    seed: 34,
    file: 'libs/core/src/run/ending.ts',
    right: 'effectIsUnknown(draft, call)',
    wrong: 'false',
  },
  {
    name: 'check while a write may still land',
    guarantee: 8,
    seed: 1448,
    file: 'libs/core/src/run/next-move.ts',
    right: 'unsettledCalls(state).length > 0',
    wrong: 'false',
  },
  {
    name: 'drop a message during a halt',
    guarantee: 9,
    seed: 61,
    file: 'apps/ledger/src/triggers/subjects.ts',
    right: 'live === undefined',
    wrong: 'live === undefined || this.#firings.isHalted(live)',
  },
  {
    name: 'skip a time that was missed',
    guarantee: 9,
    seed: 21,
    file: 'apps/ledger/src/triggers/schedules.ts',
    right: 'fire === undefined',
    wrong: 'fire === undefined || now - fire.at > 2000',
  },
  {
    name: 'run an item again in each list',
    guarantee: 9,
    seed: 67,
    file: 'apps/ledger/src/triggers/intents.ts',
    right: 'keyOf(forEach.id, scope)',
    wrong: 'keyOf(forEach.id, scope) + firingId',
  },
  {
    name: 'withdraw a call that has been approved',
    guarantee: 8,
    seed: 135,
    file: 'libs/core/src/run/withdrawal.ts',
    right: `call.phase.is !== 'reviewing'`,
    wrong: `call.phase.is === 'answered'`,
  },
  {
    name: 'answer a run again with a signal that it has had',
    guarantee: 3,
    seed: 7,
    file: 'libs/core/src/run/evolve-step.ts',
    right: '[...state.signalIds, event.signal.id]',
    wrong: 'state.signalIds',
  },
  {
    name: 'leave a stored signal to its sender',
    guarantee: 1,
    seed: 119,
    file: 'libs/projections/src/wait-wakeups.ts',
    right: 'event.calls === 0',
    wrong: 'true',
  },
  {
    name: 'let a retry make a write of its origin again',
    guarantee: 3,
    seed: 38,
    file: 'libs/policy/src/retried-writes.ts',
    right: 'callsBeforeRetry(state)',
    wrong: '[]',
  },
  {
    name: 'forget what an earlier undo has undone',
    guarantee: 3,
    seed: 5,
    file: 'libs/core/src/undo/writes.ts',
    right: 'stepSucceeded(it.run, it.step)',
    wrong: 'stepSucceeded(it.run, it.step) && it.run.summary.endedAt === null',
  },
  {
    name: 'erase a run whose effect is unknown',
    guarantee: 10,
    seed: 416,
    file: 'apps/ledger/src/erasure/stopper.ts',
    right: 'doubt === undefined',
    wrong: 'true',
  },
  {
    name: 'expire a run before its time',
    guarantee: 10,
    seed: 147,
    file: 'apps/ledger/src/erasure/expiry.ts',
    right: 'now - retainMs',
    wrong: 'now + retainMs',
  },
];

/** A rolldown plugin. One bundle holds every bug, and `globalThis.plantedBug` names the one that is live. */
export function plantBugs() {
  const planted = new Set();
  return {
    name: 'plant-bugs',
    transform(source, path) {
      let code = source;
      for (const bug of PLANTED.filter(({ file }) => path.replaceAll('\\', '/').endsWith(`/${file}`))) {
        const parts = code.split(bug.right);
        if (parts.length !== 2) continue;
        code = parts.join(`(globalThis.plantedBug === '${bug.name}' ? (${bug.wrong}) : (${bug.right}))`);
        planted.add(bug);
      }
      return code === source ? null : code;
    },
    generateBundle() {
      for (const { name, file, right } of PLANTED.filter((bug) => !planted.has(bug)))
        this.error(`Cannot plant "${name}": ${file} must hold \`${right}\` exactly once.`);
    },
  };
}
