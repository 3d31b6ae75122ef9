/** The server surely did not get the message, so sending it again repeats nothing. */
export class UndeliveredError extends Error {
  override readonly name = 'UndeliveredError';
}
