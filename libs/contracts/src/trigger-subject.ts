/** Why a trigger may not listen on this NATS subject. */
export function subjectProblem(subject: string): string | undefined {
  const tokens = subject.split('.');
  const [first = ''] = tokens;
  if (subject.length > 256) return 'a subject has at most 256 characters';
  if (tokens.some((token) => !/^[^\s\p{Cc}]+$/u.test(token)))
    return 'a subject is words joined by single dots, with no spaces';
  if (tokens.some((token) => token.length > 1 && /[*>]/.test(token)) || tokens.slice(0, -1).includes('>'))
    return 'a wildcard is a whole word of the subject, and > can only be the last';
  if (first === '*' || first === '>')
    return 'a subject that starts with a wildcard would match those of Belay and NATS';
  if (/^(belay$|\$|_INBOX)/.test(first))
    return 'the subjects under belay., $ and _INBOX belong to Belay and NATS';
  return undefined;
}

/** Why a tool may not send a request on this NATS subject. */
export function requestSubjectProblem(subject: string): string | undefined {
  return /[*>]/.test(subject) ? 'a request goes to one subject, with no wildcard' : subjectProblem(subject);
}
