// What a run's commands bring in from outside. The model's words and the definition's own are not masked: the model has
// read only placeholders, and may have to give out the company's address or account.
import {
  hashOf,
  kindOf,
  LIMITS,
  shorten,
  wellFormed,
  type Attachment,
  type JsonObject,
  type ToolOutcome,
} from '@belay/contracts';
import { LEDGER, pendingApprovalOf, type CommandOf, type RunCommand, type RunState } from '@belay/core';
import type { Masker } from '@belay/policy';

export function maskCommand(masker: Masker, run: RunState, command: RunCommand): RunCommand {
  if (masker.isEmpty) return command;
  switch (command.type) {
    case 'start':
      return maskStart(masker, command);
    case 'record_outcome':
      return command.claimant === LEDGER ? command : withOutcome(masker, command);
    case 'record_read':
      return withOutcome(masker, command);
    case 'record_child': {
      const { child } = command;
      const outcome = child.outcome && masker.text(child.outcome);
      return { ...command, child: { ...child, outcome, output: masker.json(child.output) } };
    }
    case 'follow_wait': {
      const { found } = command;
      return { ...command, found: found && { ...found, data: masker.json(found.data) } };
    }
    case 'load_memory':
      return { ...command, notes: command.notes.map((it) => ({ ...it, text: masker.text(it.text) })) };
    case 'decide_approval':
      return maskDecision(masker, run, command);
    case 'record_business_outcome': {
      const { name, ref } = command.outcome;
      const masked = { name: maskId(masker, name, 'name'), ...(ref && { ref: maskId(masker, ref, 'ref') }) };
      return { ...command, outcome: { ...command.outcome, ...masked } };
    }
    case 'cancel':
    case 'give_up':
      return { ...command, reason: masker.text(command.reason) };
    default:
      return command;
  }
}

/** Its name, and its bytes if they are text. */
export function maskAttachment(masker: Masker, attachment: Attachment): Attachment {
  if (masker.isEmpty) return attachment;
  const named = { ...attachment, name: attachment.name && masker.text(attachment.name) };
  if (kindOf(attachment.mediaType) !== 'text') return named;
  const text = Buffer.from(attachment.data, 'base64').toString();
  const masked = masker.text(text);
  return masked === text ? named : { ...named, data: Buffer.from(masked).toString('base64') };
}

function maskStart(masker: Masker, command: CommandOf<'start'>): CommandOf<'start'> {
  const { intent, call } = command;
  return {
    ...command,
    intent: {
      ...intent,
      intent: masker.text(intent.intent),
      input: intent.input && masker.object(intent.input),
      metadata: intent.metadata && masker.object(intent.metadata),
    },
    call: call && { ...call, args: masker.object(call.args) },
  };
}

function withOutcome<Command extends { outcome: ToolOutcome }>(masker: Masker, command: Command): Command {
  const outcome = { ...command.outcome };
  if (outcome.status === 'ok') {
    outcome.text &&= masker.text(outcome.text);
    outcome.selected &&= masker.json(outcome.selected);
    outcome.ref &&= masker.text(outcome.ref, 'ref');
  } else {
    outcome.error = masker.text(outcome.error);
    outcome.withheld &&= masker.json(outcome.withheld);
  }
  if (outcome.status !== 'failed') outcome.result &&= masker.json(outcome.result);
  return { ...command, outcome };
}

/** An argument that the approver left alone stays as it is, so that no mask counts as an edit. */
function maskDecision(masker: Masker, run: RunState, command: CommandOf<'decide_approval'>): RunCommand {
  const { approvalId, note, args, editVerdict } = command;
  const before = run.calls.find((it) => pendingApprovalOf(it) === approvalId)?.judgedArgs ?? {};
  const maskEdit = (edit: JsonObject): JsonObject => {
    const kept = Object.entries(edit).filter(([name, value]) => hashOf([value]) === hashOf([before[name]]));
    return { ...masker.object(edit), ...Object.fromEntries(kept) };
  };
  return {
    ...command,
    note: note && masker.text(note),
    args: args && maskEdit(wellFormed(args)),
    editVerdict: editVerdict?.args ? { ...editVerdict, args: maskEdit(editVerdict.args) } : editVerdict,
  };
}

/** A placeholder may be longer than what it replaces. */
function maskId(masker: Masker, id: string, label: string): string {
  return shorten(masker.text(id, label), LIMITS.idLength);
}
