// Scripts that answer in a model's place, one for each agent, so that the examples run with no key.
import type { StandIn } from 'belay-harness';
import { loyaltyManager } from './loyalty-manager.ts';

const SCRIPTS = new Map<string, StandIn>([['loyalty-manager', loyaltyManager]]);

const standIn: StandIn = (prompt) => {
  const script = SCRIPTS.get(prompt.definition);
  if (script) return script(prompt);
  throw new Error(`${prompt.definition} has no script: add one, or set OPENAI_MODEL to use a model.`);
};

export default standIn;
