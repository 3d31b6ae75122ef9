import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shippingFor, subtotalOf } from '../src/totals.mjs';

await test('subtotalOf adds up every line', () => {
  const lines = [
    { price: 250, quantity: 2 },
    { price: 100, quantity: 1 },
  ];
  assert.equal(subtotalOf(lines), 600);
});

await test('shippingFor charges below $50', () => {
  assert.equal(shippingFor(4999), 495);
});

await test('shippingFor is free from $50', () => {
  assert.equal(shippingFor(5000), 0);
  assert.equal(shippingFor(5001), 0);
});
