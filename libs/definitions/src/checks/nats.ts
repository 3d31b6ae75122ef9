import { requestSubjectProblem } from '@belay/contracts';
import type { DataTool } from '../folder.ts';
import type { Catalog } from './catalog.ts';
import { checkSecret, checkVariables, fillVariables, resolveHere } from './connection.ts';
import { checkHeaders, checkHeaderTemplates } from './http.ts';

export function checkNats(tool: DataTool, catalog: Catalog): void {
  const { subject = 'missing', url, headers } = tool.draft.nats ?? {};
  const site = tool.site.at('nats');
  checkVariables(subject, site.at('subject'), catalog);
  const written = fillVariables(subject, 'x');
  // The executor checks again, with its own variables.
  const problem =
    requestSubjectProblem(written) ??
    requestSubjectProblem(resolveHere(subject, catalog.environment) ?? written);
  // Other braces are those of a Nest pattern, such as {"cmd":"sum"}.
  if (/\{\{|(?<!\$)\{[\w-]+\}/.test(written))
    site.at('subject').error('A subject takes no arguments.', 'They all go in the message.');
  else if (problem !== undefined) site.at('subject').error(`A tool cannot use this subject: ${problem}`);

  if (url === undefined && !catalog.environment.BELAY_NATS_URL)
    site.warn(
      'The tool has no url, and BELAY_NATS_URL is not set.',
      'Set one of them, where the executor runs.',
    );
  checkVariables(url, site.at('url'), catalog);
  checkSecret(/^(?:\w+:\/\/)?(?:[^:@$]*:)?(.*)@/s.exec(url ?? '')?.[1], site.at('url'));
  checkHeaders(headers, site.at('headers'), catalog);
  checkHeaderTemplates(headers, site.at('headers'), tool);
}
