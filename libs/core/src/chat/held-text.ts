import type { Definition } from '@belay/contracts';

/** Whether a check may refuse an answer after the model has written it. Nobody is then shown its text as it arrives. */
export function checksAnswers({ verify = [], workflow = [], output }: Definition): boolean {
  return verify.length > 0 || output !== undefined || workflow.some((stage) => stage.verify.length > 0);
}

/** Whether a customer sees text only once the turn has ended well. The answers of earlier stages are not for them. */
export function holdsText(definition: Definition): boolean {
  return checksAnswers(definition) || (definition.workflow?.length ?? 0) > 1;
}

/** Whether a check judges the answer's words. It reads none that stand beside a call, so those are never shown. */
export function checksWords({ verify = [], workflow = [] }: Definition): boolean {
  return [...verify, ...workflow.flatMap((stage) => stage.verify)]
    .flatMap(({ when = '', expect, read }) => [
      when,
      expect,
      JSON.stringify(read?.args ?? {}).replace(/\\[nrt]/g, ' '),
    ])
    .some((source) => /\boutput\b/.test(source));
}
