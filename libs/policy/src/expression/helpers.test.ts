import { describe, expect, it } from 'vitest';
import { hostIn, localTime, pathUnder, regexMatch } from '../index.ts';

describe('pathUnder', () => {
  it.each([
    ['/data/a.txt', '/data'],
    ['/data', '/data/'],
    ['//data//a/./b/', '/data'],
    ['/data/a/../b', '/data'],
    ['/data/..hidden/100% sure~', '/data'],
    ['/anything', '/'],
    ['./data/a', 'data'],
    ['a', '.'],
  ])('finds %j under %j', (path, folder) => {
    expect(pathUnder(path, folder)).toBe(true);
  });

  it.each([
    ['/data-old/a', '/data'],
    ['/data/../other', '/data'],
    ['/data/..', '/data'],
    ['/Data/a', '/data'],
    ['data/a', '/data'],
    ['/data/a', 'data'],
    ['../a', '.'],
    ['../../a', '..'],
    ['/data/a\0.txt', '/data'],
    ['/data/..\\other', '/data'],
    ['/data/%2E%2E/other', '/data'],
    ['/data/.. ', '/data'],
    ['~/a', '.'],
    ['~/../a', '.'],
    ['./~/a', '.'],
    ['C:/a', '.'],
    ['file:///a', '.'],
    ['', '.'],
    ['/a', ''],
  ])('does not find %j under %j', (path, folder) => {
    expect(pathUnder(path, folder)).toBe(false);
  });
});

describe('hostIn', () => {
  const hosts = ['Example.com', '*.cdn.test', 'bücher.test', 'ports.test:443', '[::1]', '*', ''];

  it.each([
    'https://example.com',
    'HTTP://EXAMPLE.COM.:8080/a b?c=@other.test',
    'https://user:word@example.com/',
    'https://a.b.cdn.test/',
    'https://xn--bcher-kva.test/',
    'https://ports.test/',
    'http://[0:0::1]:3000/',
  ])('allows %s', (url) => {
    expect(hostIn(url, hosts)).toBe(true);
  });

  it.each([
    'https://example.com@other.test/',
    'https://example.com:443@other.test/',
    'https://example.com\\@other.test/',
    'https://a@other.test@example.com/',
    'https://other.test#@example.com',
    'https://example.com.other.test/',
    'https://notexample.com/',
    'https://www.example.com/',
    'https://cdn.test/',
    'https://notcdn.test/',
    'http://ports.test/',
    'https://exam\tple.com/',
    'https:example.com',
    'ftp://example.com/',
    'https://example.com:99999/',
    'example.com',
    '',
  ])('does not allow %j', (url) => {
    expect(hostIn(url, hosts)).toBe(false);
  });
});

describe('regexMatch', () => {
  it('searches, unless anchored', () => {
    expect(regexMatch('x; DROP table', '(?i)\\bdrop\\b')).toBe(true);
    expect(regexMatch('x; DROP table', '^DROP')).toBe(false);
  });

  it('finishes where a backtracking engine never would', () => {
    expect(regexMatch(`${'a'.repeat(50_000)}!`, '^(a+)+$')).toBe(false);
  });
});

describe('localTime', () => {
  it.each([
    ['2025-03-03T00:05:00Z', 'UTC', [0, 5, 1], '2025-03-03'],
    ['2025-03-09T06:59:00Z', 'America/New_York', [1, 59, 7], '2025-03-09'],
    ['2025-03-09T07:00:00Z', 'America/New_York', [3, 0, 7], '2025-03-09'],
    ['2025-11-02T05:30:00Z', 'America/New_York', [1, 30, 7], '2025-11-02'],
    ['2025-11-02T06:30:00Z', 'America/New_York', [1, 30, 7], '2025-11-02'],
    ['2025-03-09T20:00:00Z', 'Asia/Kathmandu', [1, 45, 1], '2025-03-10'],
  ])('reads %s in %s', (instant, timezone, [hour, minute, weekday], date) => {
    expect(localTime(Date.parse(instant), timezone)).toEqual({
      hour,
      minute,
      weekday,
      date,
      year: 2025,
      time: new Date(instant).toISOString(),
    });
  });
});
