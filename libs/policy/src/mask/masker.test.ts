import { createHmac } from 'node:crypto';
import { describe, expect, test } from 'vitest';
import { keyOf } from '../key.ts';
import { checkMaskPattern, Masker } from './masker.ts';

const keyed = (key) => (hash) => createHmac('sha256', key).update(hash).digest('hex');
const MASK = ['card_number', 'iban', 'email', { name: 'ticket', pattern: String.raw`T-\d{8}` }];
const masker = new Masker(MASK, keyed('one'));
const untagged = (text) => masker.text(text).replace(/ #[a-z]{16}]/g, ']');
const CARD = '[card_number ending 4242]';

describe('examples', () => {
  test.for([
    ['4242424242424242', CARD],
    ['Use 4242 4242 4242 4242.', `Use ${CARD}.`],
    ['4242-4242-4242-4242-123', `${CARD}-123`],
    ['4242.4242.4242.4242', CARD],
    ['4242/4242/4242/4242', CARD],
    ['4242_4242_4242_4242', CARD],
    ['4242    4242    4242    4242', CARD],
    ['card: 4242, 4242, 4242, 4242', `card: ${CARD}`],
    ['my card is 424 242 424 242 4242', `my card is ${CARD}`],
    ['Visa 4 2 4 2 4 2 4 2 4 2 4 2 4 2 4 2 12/27', `Visa ${CARD} 12/27`],
    ['de 89 3704 0044 0532 0130 00', '[iban ending 3000]'],
    ['DE-89-3704-0044-0532-0130-00', '[iban ending 3000]'],
    ['iban nl 91 abna 0417 1643 00', 'iban [iban ending 4300]'],
    ['4242 4242\n4242  4242', CARD],
    ['4242 – 4242 – 4242 – 4242', CARD],
    ['カードは４２４２４２４２４２４２４２４２です', `カードは${CARD}です`],
    ['4242 4242 4242 4242 12/27 123', `${CARD} 12/27 123`],
    ['4242 4242 4242 4242 1227 123', `${CARD} 1227 123`],
    ['12/2027 4242 4242 4242 4242 123', `12/2027 ${CARD} 123`],
    ['4242424242424242exp12/27', `${CARD}exp12/27`],
    ['4242 4242 4242 4242 5555 5555 5555 4444 123', `${CARD} [card_number ending 4444] 123`],
    ['for my order 4242 4242 4242 4242', `for my order ${CARD}`],
    ['order 4242424242424242 12/27', `order ${CARD} 12/27`],
    ['I paid 4242424242424242', `I paid ${CARD}`],
    ['card4242424242424242', `card${CARD}`],
    [String.raw`"a\n4242424242424242"`, String.raw`"a\n${CARD}"`],
    ['q=pay%204242424242424242', `q=pay%20${CARD}`],
    ['3782 822463 10005', '[card_number ending 0005]'],
    ['6205 5000 0000 0000 004', '[card_number ending 0004]'],
    ['My card number is 6205500000000000004', 'My card number is [card_number ending 0004]'],
    ['DE89 3704 0044 0532 0130 00 please', '[iban ending 3000] please'],
    ['gb82 west 1234 5698 7654 32', '[iban ending 5432]'],
    ['IBANFR1420041010050500013M02606', 'IBAN[iban ending 2606]'],
    ["Write to <mary.o'neil+x@mail.example.co.uk>.", 'Write to <[email]>.'],
    ["'josé@bücher.example'", "'[email]'"],
    ['请发到ada@example.com谢谢', '请发到[email]谢谢'],
    ['?to=ada%40example.com&x=1', '?to=[email]&x=1'],
    ['4242424242424242@example.com', '[email]'],
    ['See T-12345678.', 'See [ticket].'],
  ])('%j is masked', ([text, masked]) => {
    expect(untagged(text)).toBe(masked);
  });

  test.for([
    '4242424242424241',
    'Order number: 4242424242424242',
    'order #4242-4242-4242-4242',
    '{"orderId":4242424242424242}',
    '/orders/4242424242424242',
    'ORD-4242424242424242',
    'ab4242424242424242cd',
    '42424242-4242-4242-8123-123456789012',
    '0.4242424242424242',
    '4242424242424242.5',
    '4242.4242 4242.4242',
    '[4242, 4242, 4242, 4242]',
    '42 42 42 42 42 42 42 42',
    '/shops/4242/424242424242',
    '/orders/4242/4242/4242/4242',
    '4242\n4242\n4242\n4242',
    '9400 4242 4242 4242 4242 12',
    'card_id: 6205500000000000004',
    'DE89 3704 0044 0532 0130 01',
    'DE893704004405320130001',
    'zod@4.1.0, logo@2x.png and @ada',
  ])('%j is left', (text) => {
    expect(masker.text(text)).toBe(text);
  });

  test('JSON is masked in strings, numbers and keys, and loses no entry', () => {
    const given = {
      cards: [4242424242424242, { '4242424242424242': 1, '4242 4242 4242 4242': 2 }],
      order: { number: 4242424242424242, ids: ['4242424242424242'] },
      card: { number: '6205500000000000004', id: '6205500000000000004' },
    };

    expect(masker.json(given)).toEqual({
      cards: [CARD, { [CARD]: 1, [`${CARD} (2)`]: 2 }],
      order: given.order,
      card: { number: '[card_number ending 0004]', id: '6205500000000000004' },
    });
  });

  test('a tag follows from the mailbox and the secret', () => {
    const tagged = masker.text('ada@example.com');

    expect(masker.text('Ada@Example.com')).toBe(tagged);
    expect(masker.text('adb@example.com')).not.toBe(tagged);
    expect(new Masker(MASK, keyed('two')).text('ada@example.com')).not.toBe(tagged);
  });

  test('a pattern leaves placeholders whole, and no part of a match that overlaps another', () => {
    const greedy = new Masker(
      ['card_number', { name: 'n', pattern: String.raw`\d{4}( \w+)?` }],
      keyed('one'),
    );

    expect(greedy.text(CARD)).toBe(CARD);
    expect(greedy.text('1 4242-4242-4242-4242 x')).toMatch(/^1 \[card_number #[a-z]{16}]$/);
  });

  test('a placeholder that people share is no key', () => {
    const keyFor = (who) => keyOf('input.who', { input: masker.object({ who }) });

    expect(keyFor('ada@example.com')).not.toBe(keyFor('bob@example.com'));
    expect(() => keyFor('4242424242424242')).toThrow(/masked/);
  });

  test('a value and its placeholder have one identity', () => {
    const emails = new Masker(['email'], keyed('one'));
    const values = ['ada@example.com', 'user:ada@example.com', 'T-12345678', 'T-12345679'];
    const identities = values.map((it) => emails.identity(it));

    expect(values.map((it) => emails.identity(masker.text(it)))).toEqual(identities);
    expect(new Set(identities).size).toBe(values.length);
  });

  test('patterns are checked', () => {
    expect(['T-1', 'a*', '(?<=a)b'].map((it) => checkMaskPattern(it))).toEqual([
      undefined,
      'it matches the empty text',
      expect.stringContaining('error parsing regexp'),
    ]);
  });
});

describe.for([1, 2, 3])('properties, with seed %i', (seed) => {
  let state = seed;
  const below = (limit) => Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * limit);
  const pick = (items) => items[below(items.length)];
  const digits = (count) => Array.from({ length: count }, () => below(10)).join('');
  const times = (count, make) => Array.from({ length: count }, make);
  const DOUBLED = [0, 2, 4, 6, 8, 1, 3, 5, 7, 9];
  const passingLuhn = (prefix, length) => {
    const body = prefix + digits(length - prefix.length - 1);
    const sum = body
      .split('')
      .toReversed()
      .reduce((total, digit, at) => total + (at % 2 ? Number(digit) : DOUBLED[digit]), 0);
    return body + ((10 - (sum % 10)) % 10);
  };
  const grouped = (text) => text.match(/.{1,4}/g).join(pick(['', ' ', '-', '.', '\u00a0', '\u202f', ' - ']));
  const card = () =>
    pick([
      () => passingLuhn(pick(['4', '51', '55', '2221', '2720', '6011', '3530', '62']), 16),
      () => passingLuhn(pick(['34', '37']), 15),
    ])();
  const iban = () => {
    const [country, bban] = pick([
      ['DE', digits(18)],
      ['NL', `ABNA${digits(10)}`],
      ['NO', digits(11)],
      ['ES', digits(20)],
    ]);
    const number = `${bban}${country}00`.replace(/[A-Z]/g, (letter) => String(Number.parseInt(letter, 36)));
    return country + String(98n - (BigInt(number) % 97n)).padStart(2, '0') + bban;
  };

  test('every card and IBAN is masked, however it is typed', () => {
    for (const [name, value] of times(500, () => (below(2) ? ['card_number', card()] : ['iban', iban()]))) {
      const [before, after] = [
        pick(['', 'It is ', '(', 'x=']),
        pick(['', '.', ' 12/27', ' 123', ', thanks']),
      ];
      const typed = grouped(below(2) ? value : value.toLowerCase());

      expect(masker.text(before + typed + after), typed).toBe(
        `${before}[${name} ending ${value.slice(-4)}]${after}`,
      );
    }
  });

  test('no id, timestamp or order number is masked, though each passes Luhn', () => {
    const ids = times(300, () => [
      passingLuhn(String(1 + below(9)), 17 + below(4)),
      passingLuhn('17', pick([10, 13, 16, 19])),
      passingLuhn('2026', pick([14, 17])),
      passingLuhn('40', 13),
      passingLuhn('4', 17).replace(/(.{3})(.{7})/, '$1-$2-'),
      `${pick(['order ', 'Order no. ', 'invoice #', 'user_id=', 'INV-'])}${card()}`,
      { [pick(['id', 'orderId', 'order_number', 'trackingNumber'])]: card() },
    ]);

    expect(masker.json(ids)).toEqual(ids);
  });

  test('masking twice is masking once', () => {
    const pieces = [
      () => grouped(card()),
      () => grouped(iban()),
      () => `a${digits(2)}@example.com`,
      () => `T-${digits(8)}`,
      () => digits(1 + below(5)),
      () => pick([' ', ' ', '-', '.', '@', '[', ']', 'order ', 'card', CARD]),
    ];
    for (const text of times(500, () => times(8, () => pick(pieces)()).join(''))) {
      const once = masker.json({ [text]: text });

      expect(masker.json(once), text).toEqual(once);
    }
  });
});

// Work that grew with the square of these lengths would take minutes.
test.for(['4', '4242 ', 'a', 'a@', 'a.', 'DE89 ', '[email #', 'a@b.co '])(
  'a long run of %j is read',
  (unit) => {
    const text = unit.repeat(100_000 / unit.length);

    expect(masker.text(`${text} ; 4242424242424242`).endsWith(` ; ${CARD}`)).toBe(true);
  },
);
