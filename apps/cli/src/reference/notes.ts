// What the reference says of each command, besides its help: what `--json` prints, and anything more.

export interface CommandNote {
  readonly json: string;
  readonly more?: string;
}

const guide = (title: string, page: string): string => `See [${title}](../guides/${page}).`;

const LAST_SUMMARY = "the run's last [summary](http.md#the-summary)";
const APPROVAL = 'the [approval](http.md#an-approval)';
const LIVE = '`{name, version}` of the version that is now live';
const NEW_KEY = "the API key's record, with its secret in `key`";
const ROLLOUTS = guide('Rollouts', 'rollouts.md');
const PROJECTIONS = guide('Projections', 'rebuilding-projections.md');
const COPYING = guide('Copying a store', 'stores.md#copying-a-store');

export const NOTES: Readonly<Record<string, CommandNote>> = {
  init: {
    json: '`{dir, files}`',
    more: 'It also writes `.env.example`, and adds entries to `.gitignore`.',
  },
  check: {
    json: '`{ok, dir, definitions, problems}`',
    more: 'It gives each mistake as `file:line:column`, with its field and the likely fix.',
  },
  publish: { json: '`{definitions}`', more: 'See [Publishing](definitions.md#publishing).' },
  retire: { json: '`{name, version}`', more: 'Publishing the definition again brings it back.' },
  'rollout status': { json: '`{rollouts}`', more: ROLLOUTS },
  'rollout promote': { json: LIVE },
  'rollout rollback': { json: LIVE },
  rollback: {
    json: LIVE,
    more: 'During a rollout it rolls back the new version, and otherwise the live one.',
  },
  types: {
    json: '`{file, definitions}`',
    more: guide('Typed input and output', 'publishing-intents.md#typed-input-and-output'),
  },
  serve: { json: 'one line, `{services, url}`', more: 'It writes its log to stderr.' },
  doctor: {
    json: '`{ok, findings}`',
    more: `It exits 1 on a fault. ${guide('Checking a deployment', 'doctor.md')}`,
  },
  run: {
    json: LAST_SUMMARY,
    more: `It [asks you](cli.md#deciding-in-the-terminal) when a call needs a decision. ${guide('Images and files', 'attachments.md')}`,
  },
  chat: {
    json: 'one line for each turn',
    more: 'See [Chatting in the terminal](cli.md#chatting-in-the-terminal).',
  },
  runs: {
    json: 'a page of the list, with `runs`, `nextCursor` and `total`',
    more: guide('Finding runs', 'search.md'),
  },
  show: {
    json: 'the [summary](http.md#the-summary), with `events`',
    more: 'For an erased run it prints the receipt, and exits 1.',
  },
  cancel: {
    json: 'the [summary](http.md#the-summary)',
    more: "It also drops the run's [pending calls](../guides/background.md#cancelling).",
  },
  retry: { json: `${LAST_SUMMARY}, or for many runs a report`, more: guide('Retry', 'retry.md') },
  undo: {
    json: LAST_SUMMARY,
    more: `It shows the undo's steps as \`belay run\` does. ${guide('Undo', 'undo.md')}`,
  },
  replay: {
    json: 'the report, or with `--prompt` the request',
    more: `It exits 1 if there is a difference. ${guide('Replay', 'replay.md')}`,
  },
  fork: {
    json: LAST_SUMMARY,
    more: `It shows the fork's steps as \`belay run\` does. ${guide('Fork', 'replay.md#fork')}`,
  },
  backtest: {
    json: '`{runs, calls, changed, unjudged, …}`',
    more: 'It reads the store itself, and asks no server.',
  },
  eval: { json: '`{cases, trials, passK, comparison, …}`', more: guide('Evals', 'evals.md') },
  'eval add': { json: '`{file, agent, name}`' },
  approvals: {
    json: `\`{approvals, nextCursor}\`, or ${APPROVAL}`,
    more: 'Given an id, it also prints any edit of the call, and what became of the call.',
  },
  approve: {
    json: APPROVAL,
    more: `It decides a review or a confirmation. ${guide('Who approves a call', 'approvers.md')}`,
  },
  reject: { json: APPROVAL },
  settle: { json: APPROVAL },
  signal: { json: 'the receipt', more: guide('Send a signal', 'long-work.md#send-a-signal') },
  halt: { json: 'the halt' },
  halts: { json: '`{halts}`' },
  resume: { json: 'the `{halts}` that it lifted' },
  keys: { json: '`{keys}`', more: 'See [API keys](http.md#keys).' },
  'keys list': { json: '`{keys}`' },
  'keys create': {
    json: NEW_KEY,
    more: 'It needs `--scope`, [`--role`](../guides/sign-in.md#roles) or both.',
  },
  'keys rotate': { json: NEW_KEY, more: 'The old secret stops working.' },
  'keys revoke': {
    json: "the API key's record, with `openRuns`",
    more: 'It lists the runs that it cancels.',
  },
  'notes list': { json: '`{notes, nextCursor}`', more: '`belay notes <definition>` does the same.' },
  'notes delete': { json: 'the note' },
  budgets: { json: '`{budgets, nextCursor}`' },
  usage: { json: '`{usage}`', more: guide('Usage', 'business-outcomes.md#usage') },
  'projections status': {
    json: '`{projections}`',
    more: `It exits 1 if a projection has failed. ${PROJECTIONS}`,
  },
  'projections rebuild': { json: '`{events}`, the number of events that it went through' },
  export: {
    json: 'the same JSON Lines',
    more: 'See [Auditing](../guides/audit.md) for a run, and [Personal data](../guides/privacy.md#export) for a person.',
  },
  verify: { json: '`{ok, flaws, events, signer, …}`', more: guide('Auditing', 'audit.md') },
  signer: { json: '`{publicKey}`', more: guide('The seal key', 'audit.md#the-seal-key') },
  erase: {
    json: '`{erasureId, state, runs, waiting, remaining}`',
    more: `It exits 1 if a person must act first. ${guide('Erasure', 'privacy.md#erasure')}`,
  },
  hold: {
    json: 'the legal hold, or with `--list`, `{legalHolds}`',
    more: guide('Legal holds', 'privacy.md#legal-holds'),
  },
  'store copy': { json: '`{events, copied}`', more: COPYING },
  'store reopen': { json: '`{reopened}`' },
};
