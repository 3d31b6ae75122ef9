// What a model's answer comes to for its run, as far as that takes the prompt or a schema to tell.
import type { Message, ModelAnswer, Prompt, RecordAnswer } from '@belay/contracts';
import { compactAfterOverflow, truncationOf, type RunState, type Truncation } from '@belay/core';
import { mendCall, readOutput, screenCall, withInstructions } from '@belay/policy';

interface Question {
  readonly run: RunState;
  readonly earlier: readonly Message[];
  readonly prompt: Prompt;
}

type Examined = Pick<RecordAnswer, 'answer' | 'compaction' | 'output' | 'outputProblem'>;

export function examined({ run, earlier, prompt }: Question, answer: ModelAnswer): Examined {
  const overflowed = (failed: ModelAnswer, window?: number): Examined => ({
    answer: failed,
    compaction: compactAfterOverflow(withInstructions(run), earlier, window),
  });
  if (!answer.ok) return answer.failure.kind === 'overflow' ? overflowed(answer) : { answer };
  const truncation = !answer.charge.estimated && truncationOf(prompt, answer.charge.usage);
  if (truncation) return overflowed(asOverflow(answer, truncation), truncation.window);

  const { reply } = answer;
  if (reply.calls.length === 0) return { answer, ...readOutput(run.pinned.definition.output, reply.text) };
  const calls = reply.calls.map((call) => screenCall(run, mendCall(run, call)));
  return { answer: { ...answer, reply: { ...reply, calls } } };
}

/** The reply is dropped, since the model may not have seen its instructions. It is still paid for. */
function asOverflow(
  { reply: _reply, ...answer }: ModelAnswer & { ok: true },
  { read, sent }: Truncation,
): ModelAnswer {
  const message =
    `The model ${answer.model} read only ${read} tokens of a prompt of at least ${sent}, so its reply was not used. ` +
    "Give its server a larger window (for Ollama, set OLLAMA_CONTEXT_LENGTH), and set the model's contextWindow to match.";
  return { ...answer, ok: false, failure: { kind: 'overflow', message } };
}
