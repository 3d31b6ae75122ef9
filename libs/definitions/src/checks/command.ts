import { isSecretVariable } from '@belay/contracts';
import { SCOPES } from '@belay/policy';
import { asTemplate, mayBeScript, placeholdersIn, templateFor } from '../command-placeholders.ts';
import type { DataTool } from '../folder.ts';
import type { Site } from '../report.ts';
import type { Catalog } from './catalog.ts';
import { checkSecret, checkVariables } from './connection.ts';
import { checkText } from './expressions.ts';

export function checkCommand(tool: DataTool, catalog: Catalog): void {
  const { argv = [], stdin, env } = tool.draft.command ?? {};
  const site = tool.site.at('command');
  const place = { variables: SCOPES.command, tool };
  const checkFilled = (text: string | undefined, where: Site): void => {
    checkText(text, where, place);
    const [name] = text !== undefined && mayBeScript(text) ? placeholdersIn(text, tool.input) : [];
    if (name === undefined) return;
    where.warn(
      `This may be a script, so {${name}} stays as written.`,
      `For the argument, write ${templateFor(name)}.`,
    );
  };
  for (const [index, word] of argv.entries()) {
    const item = site.at('argv', index);
    if (word?.includes('\0')) item.error('An argument of a program cannot hold a NUL character.');
    else if (index > 0) checkFilled(word, item);
    else if (word?.trim() === '') item.error('The name of the program is empty.');
    else if (asTemplate(word ?? '', tool.input).includes('{{')) {
      item.error(
        'A template cannot name the program: the model would choose what runs.',
        'Write its name out, and put templates in the later items.',
      );
    }
  }
  checkFilled(stdin, site.at('stdin'));
  for (const [name, value] of Object.entries(env ?? {})) {
    checkText(value, site.at('env', name), place);
    checkVariables(value, site.at('env', name), catalog);
    if (isSecretVariable(name) && !value?.includes('{{')) checkSecret(value, site.at('env', name));
  }
}
