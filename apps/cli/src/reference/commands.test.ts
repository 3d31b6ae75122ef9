// Makes docs/reference/commands.md from the program. After changing a command, run `npm test -- reference --update`.
import { Help } from 'commander';
import { expect, test } from 'vitest';
import { createProgram } from '../program.ts';
import { NOTES } from './notes.ts';

const INTRODUCTION = `# Commands

This page lists every \`belay\` command with its arguments and options. It is generated from the program, which prints the
same options if you ask, as in \`belay runs --help\`. [Command line](cli.md) says what all commands have in common.

An argument in \`<angle brackets>\` is required, and one in \`[square brackets]\` may be left out.`;

const help = new Help();

const nameOf = (command) => (command.parent?.parent ? `${nameOf(command.parent)} ` : '') + command.name();
const below = (command) => command.commands.flatMap((it) => [it, ...below(it)]);
/** Outside code, Markdown would take `<name>` for a tag. */
const escaped = (text) => text.replace(/`[^`]*`|</g, (match) => (match === '<' ? '\\<' : match));
const sentence = (text) => `${escaped(text[0].toUpperCase() + text.slice(1))}.`;

// A command that only groups others has nothing of its own to say.
const COMMANDS = below(createProgram('0.0.0')).filter((it) => it.commands.length === 0 || NOTES[nameOf(it)]);

function usageOf(command) {
  const required = command.options.filter((it) => it.mandatory).map((it) => it.flags);
  const given = command.registeredArguments.map((it) => {
    const name = it.name() + (it.variadic ? '...' : '');
    return it.required ? `<${name}>` : `[${name}]`;
  });
  return ['belay', nameOf(command), ...given, ...required].join(' ');
}

function sectionOf(command) {
  const { json, more } = NOTES[nameOf(command)];
  const terms = [
    ...command.registeredArguments.map((it) => [it.name(), help.argumentDescription(it)]),
    ...command.options.map((it) => [it.flags, it.long === '--json' ? '' : help.optionDescription(it)]),
  ].flatMap(([term, text]) => (text ? [`- \`${term}\`: ${escaped(text)}`] : []));
  return [
    `## belay ${nameOf(command)}`,
    `\`${usageOf(command)}\``,
    [sentence(command.description()), more].filter(Boolean).join(' '),
    [...terms, `- \`--json\`: print ${json}`].join('\n'),
  ].join('\n\n');
}

test('every command has its note, and every note its command', () => {
  expect(Object.keys(NOTES).toSorted()).toEqual(COMMANDS.map(nameOf).toSorted());
});

test('the reference of commands says what the program says', async () => {
  const links = COMMANDS.map(nameOf)
    .toSorted()
    .map((name) => `[${name}](#belay-${name.replace(' ', '-')})`);
  const page = [INTRODUCTION, links.join(' · '), ...COMMANDS.map(sectionOf)];
  await expect(`${page.join('\n\n')}\n`).toMatchFileSnapshot('../../../../docs/reference/commands.md');
});
