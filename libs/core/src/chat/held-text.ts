import type { Definition } from '@belay/contracts';

/** Whether a check may refuse an answer after the model has written it. Nobody is then shown its text as it arrives. */
export function checksAnswers({ verify = [], workflow = [], output }: Definition): boolean {
  return verify.length > 0 || output !== undefined || workflow.some((stage) => stage.verify.length > 0);
}

/** Whether a customer sees text only once the turn has ended well. The answers of earlier stages are not for them. */
export function holdsText(definition: Definition): boolean {
  return checksAnswers(definition) || (definition.workflow?.length ?? 0) > 1;
}
