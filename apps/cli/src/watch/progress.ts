import { type RunEvent, type Summary } from '@belay/contracts';
import { print } from '../terminal/output.ts';
import { formatEvent } from '../views/trajectory.ts';

/** Left to `belay show`, or said by the lines that close a run. */
const BOOKKEEPING: ReadonlySet<RunEvent['type']> = new Set([
  'run_started',
  'turn_started',
  'context_loaded',
  'budget_wait_ended',
  'model_claimed',
  'model_settled',
  'prompt_assembled',
  'cost',
  'run_waiting',
  'run_resumed',
  'run_ended',
  'pending_waiting',
] as const);

/** Prints the steps of a run as they happen, each once. */
export class Progress {
  readonly #startedAt: string;
  #model: string | undefined;

  constructor({ startedAt }: Summary) {
    this.#startedAt = startedAt;
  }

  show(event: RunEvent): void {
    if (this.#isNews(event)) print(formatEvent(event, this.#startedAt));
    if (event.type === 'model_selected') this.#model = event.model;
  }

  #isNews(event: RunEvent): boolean {
    if (event.type === 'model_selected') return event.model !== this.#model;
    // A final answer and a final failure are both printed whole, as the outcome.
    if (event.type === 'reasoning') {
      return event.calls.length > 0 || event.refs?.['calls'] !== undefined || event.finish !== 'complete';
    }
    if (event.type === 'model_failed') return event.retryAt !== undefined;
    return !BOOKKEEPING.has(event.type);
  }
}
