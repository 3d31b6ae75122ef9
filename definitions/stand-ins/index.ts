// Scripts that answer in a model's place, one for each agent, so that the examples run with no key.
import type { StandIn } from 'belay-harness';
import { codeFixer } from './code-fixer.ts';
import { copyGenerator } from './copy-generator.ts';
import { loyaltyManager } from './loyalty-manager.ts';
import { marketingManager } from './marketing-manager.ts';
import { memberConcierge } from './member-concierge.ts';
import { returns } from './returns.ts';
import { riskManager } from './risk-manager.ts';

const SCRIPTS = new Map<string, StandIn>([
  ['code-fixer', codeFixer],
  ['copy-generator', copyGenerator],
  ['loyalty-manager', loyaltyManager],
  ['marketing-manager', marketingManager],
  ['member-concierge', memberConcierge],
  ['returns', returns],
  ['risk-manager', riskManager],
]);

const standIn: StandIn = (prompt) => {
  const script = SCRIPTS.get(prompt.definition);
  if (script) return script(prompt);
  throw new Error(`${prompt.definition} has no script: add one, or set OPENAI_MODEL to use a model.`);
};

export default standIn;
