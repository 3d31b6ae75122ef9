// What the model reads of a result. It is stored with the result, so a later release's bound changes no old prompt.
import { asText, tail, type BodyOf, type Json, type ToolSpec } from '@belay/contracts';
import { excerpt, readable } from '../log/spill.ts';
import { scan, tokensIn } from '../prompt/tokens.ts';
import type { Lookup } from './state.ts';

const RESULT_TOKENS = 10_000;
const TAIL_SHARE = 0.25;
/** No token of the estimate has more characters. */
const LONGEST_TOKEN = 8;

interface Success {
  readonly result: Json;
  readonly text?: string | undefined;
  readonly selected?: Json | undefined;
}

/** The fields of a `tool_result` that hold a success. `shown` is absent where the model reads `result` itself. */
export function resultFields(
  // A skill comes in pages already, and an excerpt would lose instructions.
  { connection, maxTokens = connection.kind === 'skill' ? Infinity : RESULT_TOKENS }: ToolSpec,
  { result, text, selected }: Success,
): Pick<BodyOf<'tool_result'>, 'result' | 'text' | 'shown'> {
  const fields = { result, ...(text !== undefined && { text }) };
  const said = text === undefined ? result : `${text}\n${asText(result)}`;
  const wanted = selected === undefined ? said : selected;
  const whole = asText(wanted);
  if (whole.length > maxTokens && scan(whole, maxTokens).end < whole.length)
    return { ...fields, shown: endsOf(whole, maxTokens) };
  const isResult = selected === undefined && readable(result).text === whole;
  return isResult ? fields : { ...fields, shown: wanted };
}

export function lookupOf(event: BodyOf<'tool_read' | 'source_read'>): Lookup {
  const { ok, result = null, error = '' } = event;
  return ok ? { ok, result, ...('shown' in event && { shown: event.shown }) } : { ok, error };
}

function endsOf(text: string, tokens: number): string {
  const tailTokens = Math.floor(tokens * TAIL_SHARE);
  const last = tail(text, tailTokens * LONGEST_TOKEN);
  const tailLength = last.length - scan(last, tokensIn(last) - tailTokens).end;
  return excerpt(text, scan(text, tokens - tailTokens).end, tailLength);
}
