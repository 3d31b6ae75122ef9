import { describe, expect, it } from 'vitest';
import { checkExpression, SCOPES } from '../index.ts';

describe('checkExpression', () => {
  it.each([
    'args.value > 20',
    '!lookup.member.consented',
    "run.calls.exists(c, c.tool == 'issue_coupon' && c.status == 'ok' && c.args.value + 1 > 2)",
    "run.calls.filter(c, has(c.result))[0].result.id == run.id || run.requester == 'admin'",
    'now.weekday in [6, 7] && now.hour * 60 + now.minute < 90.5',
    'size(args.items) * args.n == 3.0',
    'args.n * 0.5 in [1, 2]',
    "args.x in [1, 'a', null] && args.y == {'a': 1, 'b': 'two'}",
    'args.?force.orValue(false)',
    'args.dryRun',
    'type(args.x) == string',
    'cel.bind(total, args.n * 2, total > 3)',
    "pathUnder(args.path, '/data') && hostIn(args.url, ['*.example.com']) && regexMatch(args.s, r'^\\d+$')",
    "timestamp(args.at).getHours() > 3 && duration(args.span) < duration('1h')",
  ])('accepts %s', (source) => {
    expect(checkExpression(source, SCOPES.rule, 'bool')).toBeUndefined();
  });

  it.each([
    ['arg.value > 1', 'unknown variable arg; available here: args, input, context, lookup, run, thread, now'],
    ['result.ok', 'unknown variable result'],
    ['args.list.all(x, x > 0) && x > 1', 'unknown variable x'],
    ['constructor', 'unknown variable constructor'],
    ['now.day == 1', 'now has no field day; it has hour, minute, weekday'],
    ['has(run.call)', 'run has no field call; it has id, requester, calls'],
    ["run.calls.exists(c, c.name == 'x')", 'a call has no field name; it has tool, args, status, result'],
    ["now.weekday == 'Monday'", "no such overload: int == string, in `now.weekday == 'Monday'`"],
    ['args.n = 1', 'syntax error at character 8'],
    ['args.n >\n\n', 'syntax error'],
    [' ', 'the expression is empty'],
    ['args.n + 1', 'expected a condition'],
    ['args.a ? 1 : 2', 'expected a condition'],
    ['size(args.list)', 'but this gives int'],
    ['pathUnder(args.path)', 'no matching overload'],
    ["args.s.matches('a+')", 'use regexMatch(text, pattern)'],
    ["args.list.exists(s, matches(s, 'a+'))", 'use regexMatch(text, pattern)'],
    ["regexMatch(args.s, '(a')", 'missing closing )'],
    ["regexMatch(args.s, 'a(?=b)')", 'no lookaround'],
    ["hostIn(args.url, ['https://example.com'])", 'not "https://example.com"'],
    ["timestamp(args.at).getHours('Europe/Oslo') > 1", 'use now.hour'],
    ['timestamp(args.at).getDayOfYear() > 1', 'daylight saving'],
    [`args.s == '${'a'.repeat(9000)}'`, 'at most 8192 characters'],
    [`${'1+'.repeat(600)}1 > 0`, 'maxAstNodes'],
    [`${'('.repeat(100)}true${')'.repeat(100)}`, 'maxDepth'],
  ])('finds the mistake in case %#', (source, expected) => {
    const problem = checkExpression(source, SCOPES.rule, 'bool');
    expect(problem).toContain(expected);
    expect(problem).not.toContain('\n');
  });

  it('takes any type unless a condition is expected', () => {
    expect(checkExpression("args.tier == 'gold' ? 0.5 : 1", SCOPES.spend)).toBeUndefined();
  });

  it('keeps arguments from bindings, and the run from failedWhen', () => {
    expect(checkExpression('args.id', SCOPES.bind)).toContain('unknown variable args');
    expect(checkExpression('run.id', SCOPES.failedWhen)).toContain('available here: args, result');
  });
});
