// The cases of `belay eval`, in evals/<agent>/*.yaml. They are no part of a bundle.
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { isJsonObject, type Bundle, type ModelConfig } from '@belay/contracts';
import { compileModel } from '../compile.ts';
import { DATA_FILE, errorCode, isPassedOver, kindAt } from '../files/layout.ts';
import { listFiles } from '../files/list-files.ts';
import { parseData } from '../files/parse-data.ts';
import { readText } from '../files/read-text.ts';
import type { Folder } from '../folder.ts';
import { compareText, type Report, type Site } from '../report.ts';
import { caseSchema, type WrittenCase } from '../schemas/eval-case.ts';
import { validate } from '../schemas/validate.ts';
import { checkAgainstFolder, checkAlone } from './check-case.ts';

export interface EvalCase extends WrittenCase {
  readonly agent: string;
  /** `file:line`, from the definitions folder. */
  readonly address: string;
}

export interface Evals {
  readonly cases: readonly EvalCase[];
  /** Every entry of belay.yaml, since no agent need use the judge's or the customer's. */
  readonly models: readonly ModelConfig[];
}

export const EVALS_FOLDER = 'evals';

/** Without a `bundle`, each case is checked only by itself. */
export async function readCases(folder: Folder, bundle: Bundle | undefined, report: Report): Promise<Evals> {
  const { dir, settings } = folder;
  const models = Object.entries(settings.parsed?.models ?? {}).map(([name, it]) =>
    compileModel(name, it, dir),
  );
  const cases: EvalCase[] = [];
  for (const agent of await listAgents(dir, report)) {
    const addresses = new Map<string, string>();
    for (const [written, site] of await readAgentCases(dir, agent, report)) {
      const first = addresses.get(written.name);
      if (first === undefined) addresses.set(written.name, site.address);
      else site.at('name').error(`The case at ${first} has this name too.`, 'Rename one of them.');
      checkAlone(written, site);
      if (bundle) checkAgainstFolder(written, site, { agent, bundle, models });
      cases.push({ ...written, agent, address: site.address });
    }
  }
  return { cases, models };
}

async function listAgents(dir: string, report: Report): Promise<string[]> {
  const names = await readdir(join(dir, EVALS_FOLDER)).catch((error: unknown): string[] => {
    if (errorCode(error) !== 'ENOENT')
      report.file(EVALS_FOLDER).error(`The folder cannot be read (${errorCode(error)}).`);
    return [];
  });
  const read = names.filter((name) => !isPassedOver(name)).toSorted(compareText);
  const agents = read.filter((name) => kindAt(join(dir, EVALS_FOLDER, name)) === 'folder');
  for (const name of read.filter((it) => DATA_FILE.test(it) && !agents.includes(it))) {
    report
      .file(`${EVALS_FOLDER}/${name}`)
      .error('These cases belong to no agent.', `Move the file into ${EVALS_FOLDER}/<agent>/.`);
  }
  return agents;
}

async function readAgentCases(dir: string, agent: string, report: Report): Promise<[WrittenCase, Site][]> {
  const cases: [WrittenCase, Site][] = [];
  const files = (await listFiles(dir, `${EVALS_FOLDER}/${agent}`, report)) ?? [];
  for (const file of files.filter((it) => DATA_FILE.test(it))) {
    const text = await readText(dir, file, report);
    const data = text === undefined ? undefined : parseData(file, text, report);
    if (data === undefined) continue;
    const { value, site } = data;
    if (value === null) site.warn('The file is empty, so it holds no case.');
    const items = Array.isArray(value) ? value : value === null ? [] : [value];
    for (const [index, item] of items.entries()) {
      const own = Array.isArray(value) ? site.at(index) : site;
      if (!isJsonObject(item)) own.error('Expected a case, which is a mapping with a name and turns.');
      const parsed = isJsonObject(item) && validate(caseSchema, item, own).parsed;
      if (parsed) cases.push([parsed, own]);
    }
  }
  return cases;
}
