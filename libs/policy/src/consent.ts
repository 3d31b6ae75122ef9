// Whose consent a call needs, and whether it has it: the customer's first, and then that of staff.
import { hashOf, type JsonObject, type Quorum } from '@belay/contracts';
import { areMet, viaOf, votesFor, type Call, type Consent, type RunState } from '@belay/core';
import { denied, type Finding } from './finding.ts';

/** Rules only tighten. `asks` holds one denial, or else everything that asks for a person. */
export function withConsent(
  state: RunState,
  call: Call,
  args: JsonObject,
  standing: Finding,
  asks: readonly Finding[],
): Finding {
  // The customer never sees an undo, so staff decide in their place.
  const matches = state.undo ? asks.map(({ confirm: _confirm, ...rest }): Finding => rest) : asks;
  const forCustomer = matches.filter(({ confirm }) => confirm);
  const wanted = strictest(
    standing,
    matches.filter(({ confirm }) => !confirm),
    call,
  );
  const staff = satisfied(wanted, call, args);
  const [first] = forCustomer;
  if (staff.result === 'denied' || first === undefined) return staff;
  const reason = reasonsOf(forCustomer);
  if (!covers(call.confirmation, args)) {
    return hasCustomer(state)
      ? { ...first, reason, ...(staff.result === 'review' && { staffNext: true, quorums: staff.quorums }) }
      : { ...first, ...denied(`${reason}, and this run has no customer to ask`), confirm: undefined };
  }
  if (wanted.result === 'review') return staff;
  return { ...first, result: 'allowed', reason: `confirmed by the customer (${reason})`, confirm: undefined };
}

/** Triggers and intents on NATS have nobody behind them, and an outside agent must not confirm its own calls. */
function hasCustomer(state: RunState): boolean {
  const { keyId, person } = state.origin;
  return (keyId ?? person) !== undefined && viaOf(state) !== 'mcp';
}

function covers(consent: Consent | undefined, args: JsonObject): consent is Consent {
  return consent !== undefined && hashOf(consent.args) === hashOf(args);
}

function reasonsOf(findings: readonly Finding[], more: Iterable<string> = []): string {
  return [...new Set([...findings.map(({ reason }) => reason), ...more])].join('; ');
}

/** A review gives every reason for it, and names the first rule. */
function strictest(standing: Finding, matches: readonly Finding[], call: Call): Finding {
  const found = matches[0] ?? standing;
  const reviews = [found, ...matches].filter(({ result }) => result === 'review');
  const quorums = quorumsOf(reviews);
  const reasons = [...unapproved(call), ...(quorums ? retried(call) : [])];
  if (found.result === 'denied' || reviews.length + reasons.length === 0) return found;
  return { ...found, result: 'review', reason: reasonsOf(reviews, reasons), ...(quorums && { quorums }) };
}

/** The largest for each role, or undefined if any one approver will do. */
function quorumsOf(reviews: readonly Finding[]): Quorum[] | undefined {
  const largest = new Map<string | undefined, Quorum>();
  for (const wanted of reviews.flatMap(({ quorums = [] }) => quorums))
    if (wanted.quorum > (largest.get(wanted.by)?.quorum ?? 0)) largest.set(wanted.by, wanted);
  return largest.size > 0 ? [...largest.values()] : undefined;
}

/** Why a call that has been before a person must go there again, whatever the rules say of it now. */
function* unapproved({ editor, undone, parsed, approval, tool }: Call): Generator<string> {
  if (editor?.tool === tool) yield `edited by ${editor.names.join(' for ')}, so another person must approve`;
  if (undone !== undefined) yield undone;
  if (parsed && approval && hashOf(approval.args) !== hashOf(parsed.args))
    yield "the tool's schema changed the arguments that were approved";
}

/** Only a person's `retry` leaves an approval with an empty list of votes. */
function retried({ approval }: Call): string[] {
  return approval?.votes?.length === 0
    ? ['it is to be sent again, though an earlier attempt may have taken effect']
    : [];
}

/** An approval satisfies `review` and nothing else, only for the very arguments that were approved, and only with every quorum met. */
function satisfied(finding: Finding, call: Call, args: JsonObject): Finding {
  const { quorums, ...rest } = finding;
  const votes = votesFor(call, args);
  if (finding.result !== 'review' || !covers(call.approval, args) || !areMet(quorums, votes)) return finding;
  const by = quorums ? votes.map((vote) => vote.by).join(', ') : call.approval.by;
  return { ...rest, result: 'allowed', reason: `approved by ${by} (${finding.reason})` };
}
