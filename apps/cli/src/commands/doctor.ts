import type { Command } from 'commander';
import { z } from 'zod';
import { duration } from '@belay/contracts';
import { addCommand, checked, type JsonOption } from '../command.ts';
import type { Finding } from '../doctor/finding.ts';
import { EXIT } from '../exit.ts';
import { readSettings, SERVICES } from '../runtime/settings.ts';
import { print, printJson } from '../terminal/output.ts';
import { safeLine } from '../terminal/safe-text.ts';
import { paint } from '../terminal/style.ts';
import { count } from '../views/format.ts';
import { chooseServices } from './serve.ts';

const TONES = { ok: 'green', skipped: 'dim', warning: 'yellow', fault: 'red' } as const;
const STATUS_WIDTH = 9;
const CHECK_WIDTH = 13;
const RANGE = 'expected from 1s to 1h';
const timeout = duration.pipe(z.number().min(1000, RANGE).max(3_600_000, RANGE));

export function addDoctor(program: Command): void {
  addCommand(program, 'doctor', 'try what the services need, and say what to do about each fault')
    .argument('[services...]', `any of ${SERVICES.join(', ')}; all if none is named`)
    .option('--timeout <duration>', 'how long to wait for each check', '30s')
    .action(doctor);
}

async function doctor(names: string[], options: JsonOption & { timeout: string }): Promise<void> {
  const setup = {
    services: chooseServices(names),
    timeoutMs: checked('time-out', timeout, options.timeout),
    settings: readSettings(process.env),
    environment: process.env,
  };
  const { examine } = await import('../doctor/examine.ts');
  const findings = await examine(setup);
  const total = (status: Finding['status']): number => findings.filter((it) => it.status === status).length;
  if (total('fault') > 0) process.exitCode = EXIT.negative;
  if (options.json) return printJson({ ok: total('fault') === 0, findings });
  print(
    ...findings.flatMap(describe),
    '',
    `${count(total('fault'), 'fault')}, ${count(total('warning'), 'warning')}.`,
  );
}

function describe(finding: Finding & { readonly check: string }): string[] {
  const { status, check, message } = finding;
  const line =
    paint(TONES[status], status.padEnd(STATUS_WIDTH)) + check.padEnd(CHECK_WIDTH) + safeLine(message);
  return 'advice' in finding
    ? [line, ' '.repeat(STATUS_WIDTH + CHECK_WIDTH) + safeLine(finding.advice)]
    : [line];
}
