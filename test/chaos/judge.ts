// Says what a trial's records show to have gone wrong. Pure, so that each check can be shown to fail.

export interface Effect {
  readonly call: string;
  readonly amount: number;
}

/** What a `run_ended` says. The outcome of a completed run is a JSON list of the answers to its calls. */
export interface Ending {
  readonly status: string;
  readonly outcome: string;
}

export interface Evidence {
  /** The run id that a producer was given, by intent id. */
  readonly accepted: ReadonlyMap<string, string>;
  /** From the log, by run id. A run that only started has an empty list. */
  readonly endings: ReadonlyMap<string, readonly Ending[]>;
  /** The shop's own record. */
  readonly effects: readonly Effect[];
  readonly limit: number;
  /** What each call asks of the budget, by its name. */
  readonly amounts: ReadonlyMap<string, number>;
  /** How `belay verify` ended. */
  readonly verification: { readonly code: number | null; readonly stderr: string };
  readonly crashes: readonly string[];
  readonly kills: number;
  /** Each fault, with the number of runs that were in flight when it struck. */
  readonly struck: readonly { readonly kind: string; readonly inFlight: number }[];
  readonly wanted: { readonly runs: number; readonly kills: number; readonly kinds: readonly string[] };
}

export const callName = ({ id, step }) => `${id}/${step}`;
export const paidOut = (effects: readonly Effect[]) => effects.reduce((sum, { amount }) => sum + amount, 0);

/** Each call of a completed run, with what the model was told of it. */
export function answersOf({ accepted, endings }: Evidence) {
  return [...accepted].flatMap(([id, runId]) => {
    const [ending] = endings.get(runId) ?? [];
    if (ending?.status !== 'completed') return [];
    return JSON.parse(ending.outcome).map((answer: string, step) => ({
      call: callName({ id, step }),
      answer,
      refused: answer.includes('is exhausted'),
    }));
  });
}

function* judgeRuns({ accepted, endings }: Evidence) {
  for (const [id, runId] of accepted) {
    const ends = endings.get(runId);
    if (ends === undefined) yield `The accepted run of ${id} is lost.`;
    else if (ends.length !== 1) yield `The run of ${id} ended ${ends.length} times.`;
    else if (ends[0].status !== 'completed')
      yield `The run of ${id} ended ${ends[0].status}: ${ends[0].outcome}`;
  }
}

function* judgeEffects(evidence: Evidence) {
  const { effects } = evidence;
  const times = new Map<string, number>();
  for (const { call } of effects) times.set(call, (times.get(call) ?? 0) + 1);
  for (const [call, count] of times) if (count > 1) yield `The write ${call} took effect ${count} times.`;
  for (const { call, answer, refused } of answersOf(evidence)) {
    if (refused && times.has(call)) yield `The write ${call} was refused, yet took effect.`;
    if (!refused && !times.has(call))
      yield `The write ${call} never took effect, and was answered: ${answer}`;
  }
}

/** A hold that is never freed, or a write that is charged twice, shows as money that a refused call could have had. */
function* judgeBudget(evidence: Evidence) {
  const { effects, limit, amounts } = evidence;
  const left = limit - paidOut(effects);
  if (left < 0) yield `The shop paid out ${paidOut(effects)}, from a budget of ${limit}.`;
  const fits = answersOf(evidence).find(({ call, refused }) => refused && amounts.get(call) <= left);
  if (fits) yield `The write ${fits.call} was refused, yet fits in the ${left} that the budget has left.`;
}

/** A trial that did less than it set out to do proves less, and must not pass. */
function* judgeTrial(evidence: Evidence) {
  const { accepted, kills, struck, wanted } = evidence;
  if (accepted.size < wanted.runs) yield `Only ${accepted.size} of ${wanted.runs} intents were accepted.`;
  if (kills < wanted.kills) yield `Only ${kills} of ${wanted.kills} kills were made.`;
  for (const kind of wanted.kinds) {
    if (!struck.some((fault) => fault.kind === kind && fault.inFlight > 0))
      yield `No fault of the kind "${kind}" met a run in flight.`;
  }
  if (!answersOf(evidence).some(({ refused }) => refused)) yield 'The budget never ran out.';
}

export function judge(evidence: Evidence): string[] {
  const { verification, crashes } = evidence;
  return [
    ...(verification.code === 0 ? [] : [`The store does not verify: ${verification.stderr.trim()}`]),
    ...crashes.map((crash) => `A service ended by itself. ${crash}`),
    ...judgeEffects(evidence),
    ...judgeBudget(evidence),
    ...judgeTrial(evidence),
    ...judgeRuns(evidence),
  ];
}
