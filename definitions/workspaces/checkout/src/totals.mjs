// Amounts are in cents.
const FREE_SHIPPING_FROM = 5000;
const SHIPPING = 495;

export function subtotalOf(lines) {
  return lines.reduce((sum, { price, quantity }) => sum + price * quantity, 0);
}

export function shippingFor(subtotal) {
  return subtotal > FREE_SHIPPING_FROM ? 0 : SHIPPING;
}
