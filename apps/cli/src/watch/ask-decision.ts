import { DECISIONS, UserError, type ApprovalDecision, type JsonObject } from '@belay/contracts';
import { parseJsonObject } from '../json-option.ts';
import { print } from '../terminal/output.ts';
import { ask } from '../terminal/question.ts';
import { safeJson, safeLine } from '../terminal/safe-text.ts';
import type { PendingCall } from '../views/approval.ts';

const PROMPTS = {
  review: 'Approve? [y]es, [n]o (a note may follow), [e]dit, [l]ater: ',
  confirm: 'Confirm? [y]es, [n]o (a note may follow), [l]ater: ',
  uncertain: 'Did it take effect? It [h]appened, [r]etry it, [a]bandon it, [l]ater: ',
} as const;
const SYNONYMS: ReadonlyMap<string, string> = new Map([
  ['y', 'approve'],
  ['yes', 'approve'],
  ['n', 'reject'],
  ['no', 'reject'],
]);
const MAX_QUESTIONS = 20;

/** Undefined if the user leaves it for later, or `signal` aborts. No answer is a default. */
export async function askDecision(
  call: PendingCall,
  signal: AbortSignal,
): Promise<ApprovalDecision | undefined> {
  for (let asked = 0; asked < MAX_QUESTIONS; asked++) {
    const answer = await ask(PROMPTS[call.kind], signal);
    if (answer === undefined) return undefined;
    const [first = '', ...rest] = answer.trim().split(/\s+/);
    const word = SYNONYMS.get(first.toLowerCase()) ?? first.toLowerCase();
    const means = (choice: string): boolean => word === choice || word === choice[0];
    const decision = DECISIONS[call.kind].find(means);

    if (decision === 'reject' && rest.length > 0) return { decision, note: rest.join(' ') };
    // "yes but only 10" is not a yes.
    if (rest.length > 0) continue;
    if (decision) return { decision };
    if (means('later')) return undefined;
    const args =
      call.kind === 'review' &&
      call.editable?.length !== 0 &&
      means('edit') &&
      (await askArguments(call.args, signal));
    if (args) return { decision: 'approve', args };
  }
  return undefined;
}

async function askArguments(current: JsonObject, signal: AbortSignal): Promise<JsonObject | undefined> {
  print('Edit the arguments. Enter approves them; an empty line goes back.');
  const text = await ask('> ', signal, safeJson(current));
  if (!text?.trim()) return undefined;
  try {
    return parseJsonObject('The edit', text);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    print(safeLine(error.message));
    return undefined;
  }
}
