// `npm run demo`: one run of the example loyalty manager, through the built command and on a fresh data folder.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { stripVTControlCharacters } from 'node:util';
import Database from 'better-sqlite3';
import { isolatedEnvironment } from './isolated-environment.mjs';

const ROOT = resolve(import.meta.dirname, '..');
const BELAY = resolve(ROOT, process.env.BELAY_BUILD_DIR || 'dist', 'belay.js');
/** New each time, since a server may still be using the last one. */
const DATA = mkdtempSync(join(tmpdir(), 'belay-demo-'));
const ENVIRONMENT = isolatedEnvironment(join(ROOT, 'definitions'), DATA);

/** The same id always gives the same run, so asking again only waits for it. */
const RUN = ['run', 'loyalty-manager', 'work the win-back worklist', '--id', 'demo'];
const VERDICTS = { allowed: 'issued', review: 'sent to review', denied: 'refused' };
const MAX_APPROVALS = 40;

const children = [];

function heading(title) {
  console.log(`\n── ${title} ${'─'.repeat(Math.max(0, 96 - title.length))}\n`);
}

/** With no stdin, the command never asks a question. */
function startBelay(args, stdout) {
  const options = { env: ENVIRONMENT, stdio: ['ignore', stdout, 'inherit'] };
  const child = spawn(process.execPath, [BELAY, ...args], options);
  children.push(child);
  return { child, closed: once(child, 'close') };
}

/** The other commands find this server through the data folder. Gives the function that stops it. */
async function startServer() {
  const { child, closed } = startBelay(['serve', '--json'], 'pipe');
  const isReady = await Promise.race([once(child.stdout, 'data').then(() => true), closed.then(() => false)]);
  if (!isReady) throw new Error('`belay serve` did not start.');
  return () => {
    child.kill();
    return closed;
  };
}

async function belay(args, stdout) {
  const { child, closed } = startBelay(args, stdout);
  const [output, [code, signal]] = await Promise.all([child.stdout && text(child.stdout), closed]);
  // A run that has not completed exits with 1. Its log says whether it only waits for a person.
  if (code === 0 || (code === 1 && args[0] === 'run')) return output;
  throw new Error(`\`belay ${args[0]}\` ended with ${signal ?? `exit code ${code}`}.`);
}

function show(...args) {
  console.log(`$ belay ${args.map((arg) => (arg.includes(' ') ? `"${arg}"` : arg)).join(' ')}\n`);
  return belay(args, 'inherit');
}

async function ask(...args) {
  return JSON.parse(await belay([...args, '--json'], 'pipe'));
}

function eventsOf(run, type) {
  return run.events.filter((event) => event.type === type);
}

function usesStandIn(run) {
  return eventsOf(run, 'model_selected').some(({ model }) => model === 'stand-in');
}

async function startRun() {
  await show(...RUN);
  const [started] = (await ask('runs', '--intent-id', 'demo')).runs;
  if (started === undefined) throw new Error('no run was started.');
  return requireStatus(await ask('show', started.runId), 'waiting', 'completed');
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

async function approveAll(waiting) {
  let run = waiting;
  for (let approved = 0; approved < MAX_APPROVALS && run.status === 'waiting'; approved++) {
    const review = pendingReview(run);
    if (review === undefined) break;
    heading('A person decides');
    console.log('The run waits for a decision. This script now approves, as a person would.\n');
    await show('approve', review.approvalId, '--note', 'approved by the demo script');
    await ask(...RUN);
    run = await ask('show', run.runId);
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

The rules are in definitions/agents/loyalty-manager.yaml and definitions/policies/consent.yaml.
These commands start from a CRM of their own. To use this run's data, set BELAY_DATA=${DATA}`);
}

async function main() {
  const stopServer = await startServer();
  try {
    heading('The loyalty manager works its win-back worklist');
    const started = await startRun();
    heading('What the guard decided');
    reportVerdicts(started);
    const run = await approveAll(started);
    heading('The whole trajectory, from the log');
    await show('show', run.runId);
    heading('Coupons now in the CRM');
    reportCoupons(run);
    heading('What to try next');
    suggestNext(run);
  } finally {
    await stopServer();
  }
}

process.on('exit', () => children.forEach((child) => child.kill()));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));

try {
  await main();
} catch (error) {
  console.error(`\nThe demo failed: ${error.message} Its data is in ${DATA}`);
  process.exitCode = 1;
}
