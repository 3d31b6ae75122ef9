import { setTimeout as sleep } from 'node:timers/promises';
import { Argument, Option, type Command } from 'commander';
import {
  approvalDecision,
  approvalKind,
  approvalQuery,
  approvalStatus,
  DECISIONS,
  shorten,
  type Approval,
  type Decision,
} from '@belay/contracts';
import type { BelayClient } from '@belay/sdk';
import { addCommand, checked, type JsonOption } from '../command.ts';
import { withLedger } from '../connection.ts';
import { readJsonOption } from '../json-option.ts';
import { print, printJson, printNote } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { printTable } from '../terminal/table.ts';
import { formatApprovedCall, formatCall, howToDecide, stillNeeded } from '../views/approval.ts';
import { formatTime } from '../views/format.ts';
import { carryOn } from '../watch/carry-on.ts';

interface DecisionOptions extends JsonOption {
  readonly args?: string;
  readonly force?: boolean;
  readonly note?: string;
  readonly onBehalfOf?: string;
  readonly seen?: string;
}

const CELL_LENGTH = 60;
const LOOKS = 10;
const LOOK_EVERY_MS = 100;
const DONE: Record<Decision, string> = {
  approve: 'is approved',
  reject: 'is rejected',
  happened: 'is recorded as having taken effect',
  retry: 'will be tried again',
  abandon: 'is abandoned',
};
const NEEDS_ANOTHER = 'is edited, and another person must now approve it: see `belay approvals`';

export function addApprovals(program: Command): void {
  const statuses = [...approvalStatus.options, 'all'];
  addCommand(program, 'approvals', 'list the calls that wait for a person, or print one whole')
    .argument('[approvalId]')
    .addOption(new Option('--status <status>', 'which to list, if not the pending').choices(statuses))
    .addOption(new Option('--kind <kind>', 'only this kind').choices(approvalKind.options))
    .option('--definition <name>', 'only calls of this definition')
    .option('--run-id <runId>', 'only calls of this run')
    .option('--limit <count>', 'how many to list (default 1000)')
    .option('--cursor <cursor>', 'go on from an earlier page')
    .action((id: string | undefined, options: JsonOption) =>
      id === undefined ? list(options) : show(id, options),
    );
  addDecision(program, 'approve', 'let a call go ahead, or vote for it')
    .option('--seen <messageId>', "the newest of the customer's later messages, which you have read")
    .option('--args <json>', 'the arguments to use instead, whole, or @file')
    .action((id: string, options: DecisionOptions) => decide(id, 'approve', options));
  addDecision(program, 'reject', 'refuse a call').action((id: string, options: DecisionOptions) =>
    decide(id, 'reject', options),
  );
  addDecision(program, 'settle', 'say what to do about a call whose effect is unknown')
    .addArgument(new Argument('<decision>', 'what you found').choices(DECISIONS.uncertain))
    .option('--force', 'with retry: do not wait until the earlier request can no longer land')
    .action(decide);
}

function addDecision(program: Command, name: string, description: string): Command {
  return addCommand(program, name, description)
    .argument('<approvalId>')
    .option('--note <text>', 'a note for the log and the model')
    .option('--on-behalf-of <person>', 'who decides, if the API key is shared');
}

async function list({ json, ...filters }: JsonOption): Promise<void> {
  const query = checked('query', approvalQuery, filters);
  const page = await withLedger(({ client }) => client.listApprovals(query));
  if (json) return printJson(page);
  const headings = ['APPROVAL', 'KIND', 'STATUS', 'DEFINITION', 'TOOL', 'REASON', 'ARGUMENTS'];
  printTable(headings, page.approvals.map(rowOf), 'No approvals.');
  if (page.approvals.some(({ args }) => JSON.stringify(args).length > CELL_LENGTH)) {
    printNote('Some arguments are shortened: `belay approvals <approvalId>` prints a call whole.');
  }
  if (page.approvals.some(({ laterMessages }) => laterMessages))
    printNote('Some customers have written since: `belay approvals <approvalId>` prints their messages.');
  if (page.nextCursor !== null) printNote(`There are more: add --cursor ${safeLine(page.nextCursor)}`);
}

function decisionOf({ decision, needsAnother }: Approval): string | null {
  return needsAnother ? 'edit' : decision;
}

function standingOf(approval: Approval): string {
  const { status, proposedArgs, needsAnother, call } = approval;
  if (status === 'pending' && approval.quorums) return `needs ${stillNeeded(approval)}`;
  if (status !== 'decided') return status;
  return [decisionOf(approval), proposedArgs && !needsAnother && 'edited', call?.status]
    .filter(Boolean)
    .join(', ');
}

function rowOf(approval: Approval): string[] {
  const { approvalId, kind, definition, tool, reason, args } = approval;
  const long = [reason, JSON.stringify(args)].map((text) => shorten(text, CELL_LENGTH));
  return [approvalId, kind, standingOf(approval), definition, tool, ...long];
}

async function show(approvalId: string, { json }: JsonOption): Promise<void> {
  const approval = await withLedger(({ client }) => client.readApproval(approvalId));
  if (json) return printJson(approval);
  const { status, decidedBy, note } = approval;
  const how =
    status === 'decided' ? `: ${decisionOf(approval)}, by ${decidedBy}${note ? ` (${note})` : ''}` : '';
  print(
    formatCall(approval),
    '',
    status === 'pending' ? howToDecide(approval) : safeLine(`It is ${status}${how}.`),
    ...(approval.call ? [formatApprovedCall(approval.call)] : []),
  );
}

async function decide(approvalId: string, decision: Decision, options: DecisionOptions): Promise<void> {
  const { json = false, force, note, onBehalfOf, seen } = options;
  const args = await readJsonOption('--args', options.args);
  const request = checked('decision', approvalDecision, { decision, args, force, note, onBehalfOf, seen });
  const { approval, embedded } = await withLedger(async (connection) => {
    const decided = await connection.client.decide(approvalId, request);
    const follows = !json && !connection.embedded;
    return {
      approval: follows ? await followed(connection.client, decided) : decided,
      embedded: connection.embedded,
    };
  });
  if (json) printJson(approval);
  else print(safeLine(`The call of ${approval.tool} ${whatFollows(approval, decision, force)}.`));
  if (!json && !embedded && approval.call) print(formatApprovedCall(approval.call));
  if (embedded && !approval.runEnded && approval.status !== 'pending')
    await carryOn([approval.runId], (it) => it.type === 'approval_decided' && it.approvalId === approvalId, {
      quiet: json,
      what: 'decision',
    });
}

/** Gives the guard and the tool a moment, so that a refusal is told with the decision. That stands if a read fails. */
async function followed(client: BelayClient, decided: Approval): Promise<Approval> {
  let approval = decided;
  for (let look = 0; look < LOOKS && ['pending', 'sent'].includes(approval.call?.status ?? ''); look++) {
    await sleep(LOOK_EVERY_MS);
    approval = await client.readApproval(approval.approvalId).catch(() => approval);
  }
  return approval;
}

function whatFollows(approval: Approval, decision: Decision, force = false): string {
  const { status, needsAnother, runEnded, settlesAt } = approval;
  if (status === 'pending') return `has your vote, and needs ${stillNeeded(approval)}`;
  if (needsAnother) return NEEDS_ANOTHER;
  if (decision !== 'retry') return DONE[decision];
  if (force || settlesAt === undefined || Date.parse(settlesAt) <= Date.now())
    return runEnded
      ? 'is recorded as having had no effect. Its run has ended, so it is not tried again'
      : DONE.retry;
  if (runEnded)
    return 'may still land, so its amount stays spent. Its run has ended, so it is not tried again';
  return `${DONE.retry} at ${formatTime(settlesAt)}, unless its reply comes first. If no reply can reach Belay, you are asked again then`;
}
