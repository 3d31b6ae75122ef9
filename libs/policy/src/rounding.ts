// Release 0.1.0 computed in binary floating point, converted leniently and took a long integer for text. Its
// verdicts and prompts must still replay, and nothing else may behave so: only `judge` and
// `withRoundedInstructions` set this flag, for one synchronous call, and the library does not export it.

let rounds = false;

export function isRounding(): boolean {
  return rounds;
}

/** Runs `derive`, which must be synchronous, with numbers treated as 0.1.0 treated them. */
export function withRounding<Value>(derive: () => Value): Value {
  const before = rounds;
  rounds = true;
  try {
    return derive();
  } finally {
    rounds = before;
  }
}
