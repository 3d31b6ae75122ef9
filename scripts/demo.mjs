// `npm run demo`: one run of the example loyalty manager, through the built command and on a fresh data folder.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import Database from 'better-sqlite3';

const ROOT = resolve(import.meta.dirname, '..');
const BELAY = resolve(ROOT, process.env.BELAY_BUILD_DIR || 'dist', 'belay.js');
/** New each time, since a server may still be using the last one. */
const DATA = mkdtempSync(join(tmpdir(), 'belay-demo-'));

/** Keeps the demo away from any other server, store or bus. An empty variable is unset, and hides `.env`'s. */
const ENVIRONMENT = {
  ...process.env,
  BELAY_DEFINITIONS: join(ROOT, 'definitions'),
  BELAY_DATA: DATA,
  BELAY_PORT: '0',
  BELAY_URL: '',
  BELAY_KEY: '',
  BELAY_ADMIN_KEY: '',
  BELAY_NATS_URL: '',
  BELAY_STORE_URL: '',
  BELAY_POOLS: '',
};

const VERDICTS = { allowed: 'issued', review: 'sent to review', denied: 'refused' };
const MAX_APPROVALS = 40;

function heading(text) {
  console.log(`\n── ${text} ${'─'.repeat(Math.max(0, 96 - text.length))}\n`);
}

/** With no stdin, the command never asks a question. */
function spawnBelay(args, stdout) {
  const options = { env: ENVIRONMENT, stdio: ['ignore', stdout, 'inherit'], maxBuffer: 2 ** 28 };
  const result = spawnSync(process.execPath, [BELAY, ...args], options);
  if (result.error) throw result.error;
  // A run that waits for a person exits with 1. Its log says whether that is what happened.
  if (result.status === 0 || (result.status === 1 && stdout === 'inherit')) return result.stdout;
  throw new Error(`\`belay ${args[0]}\` ended with ${result.signal ?? `exit code ${result.status}`}.`);
}

function show(...args) {
  console.log(`$ belay ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}\n`);
  spawnBelay(args, 'inherit');
}

function ask(...args) {
  return JSON.parse(spawnBelay([...args, '--json'], 'pipe'));
}

function eventsOf(run, type) {
  return run.events.filter((event) => event.type === type);
}

function usesStandIn(run) {
  return eventsOf(run, 'model_selected').some(({ model }) => model === 'stand-in');
}

function startRun() {
  show('run', 'loyalty-manager', 'work the win-back worklist');
  const [started] = ask('runs', '--definition', 'loyalty-manager').runs;
  if (started === undefined) throw new Error('no run was started.');
  return requireStatus(ask('show', started.runId), 'waiting', 'completed');
}

function requireStatus(run, ...wanted) {
  if (wanted.includes(run.status)) return run;
  throw new Error(`the run's status is ${run.status}, not ${wanted.join(' or ')}.`);
}

function couponsIssuedBy(run) {
  return eventsOf(run, 'tool_result').filter(({ tool, ok }) => tool === 'issue_coupon' && ok);
}

/** The guard's verdict on each coupon proposed so far. A model is free not to provoke all three. */
function reportVerdicts(run) {
  const proposals = eventsOf(run, 'reasoning').flatMap(({ calls }) => calls);
  const issued = new Set(couponsIssuedBy(run).map(({ callId }) => callId));
  const checks = eventsOf(run, 'permission_check').filter(({ tool }) => tool === 'issue_coupon');
  for (const [verdict, label] of Object.entries(VERDICTS)) {
    const found = checks.filter(
      ({ result, callId }) => result === verdict && (verdict !== 'allowed' || issued.has(callId)),
    );
    if (found.length === 0 && usesStandIn(run)) throw new Error(`no coupon was ${label}.`);
    if (found.length === 0) console.log(`${label.padEnd(16)}none so far, with this model's choices`);
    for (const { callId, reason } of found) {
      const { memberId, value } = proposals.find((call) => call.callId === callId).args;
      console.log(stripVTControlCharacters(`${label.padEnd(16)}$${value} for ${memberId}: ${reason}`));
    }
  }
}

function pendingReview(run) {
  const closed = [...eventsOf(run, 'approval_decided'), ...eventsOf(run, 'approval_withdrawn')];
  return eventsOf(run, 'approval_requested').find(
    ({ kind, approvalId }) => kind === 'review' && !closed.some((event) => event.approvalId === approvalId),
  );
}

function approveAll(waiting) {
  let run = waiting;
  for (let approved = 0; approved < MAX_APPROVALS && run.status === 'waiting'; approved++) {
    const review = pendingReview(run);
    if (review === undefined) break;
    heading('A person decides');
    console.log(
      'The run waits in the log, with no process running. This script now approves, as a person would.\n',
    );
    show('approve', review.approvalId, '--note', 'approved by the demo script');
    run = ask('show', run.runId);
  }
  return requireStatus(run, 'completed');
}

function readCoupons() {
  const file = join(DATA, 'crm.sqlite');
  if (!existsSync(file)) return [];
  const crm = new Database(file, { readonly: true });
  try {
    return crm.prepare('SELECT * FROM coupons JOIN members USING (memberId) ORDER BY coupons.rowid').all();
  } finally {
    crm.close();
  }
}

function reportCoupons(run) {
  const coupons = readCoupons();
  for (const { couponId, value, memberId, tier } of coupons) {
    console.log(`${couponId}  $${value} for ${memberId} (${tier})`);
  }
  if (coupons.length === 0) console.log('None.');

  const logged = couponsIssuedBy(run);
  const isStored = ({ result }) => coupons.some(({ couponId }) => couponId === result.couponId);
  if (logged.length !== coupons.length || !logged.every(isStored)) {
    throw new Error('the CRM and the log do not hold the same coupons.');
  }
  const isIssued = ({ callId }) => logged.some((result) => result.callId === callId);
  if (usesStandIn(run) && !eventsOf(run, 'approval_decided').every(isIssued)) {
    throw new Error('the approved coupon was not issued.');
  }
}

function suggestNext(run) {
  if (usesStandIn(run)) {
    console.log(`A stand-in script, not a model, proposed these calls. The guard, the tools and the log were real.
To use a model, copy .env.example to .env, and set OPENAI_MODEL and OPENAI_API_KEY.\n`);
  }
  console.log(`Decide on the large coupon yourself, then see a budget refuse a second offer to one member:
  node dist/belay.js run loyalty-manager "work the win-back worklist"
  node dist/belay.js run loyalty-manager "win back M-1001"
  node dist/belay.js budgets
Serve the same agent over HTTP:
  npm start

The rules are in definitions/agents/loyalty-manager.yaml.
These commands start from a CRM of their own. To use this run's data, set BELAY_DATA=${DATA}`);
}

try {
  heading('The loyalty manager works its win-back worklist');
  const started = startRun();
  heading('What the guard decided');
  reportVerdicts(started);
  const run = approveAll(started);
  heading('The whole trajectory, from the log');
  show('show', run.runId);
  heading('Coupons now in the CRM');
  reportCoupons(run);
  heading('What to try next');
  suggestNext(run);
} catch (error) {
  console.error(`\nThe demo failed: ${error.message} Its data is in ${DATA}`);
  process.exitCode = 1;
}
