interface Read<Value> {
  readonly current: Promise<Value>;
  next?: Promise<Value>;
}

/**
 * At most one read of a stream at a time. A read that is under way may already be out of date for a later caller, so
 * all who come meanwhile share the next one.
 */
export class SharedReads<Value> {
  readonly #read: (stream: string) => Promise<Value>;
  readonly #underWay = new Map<string, Read<Value>>();

  constructor(read: (stream: string) => Promise<Value>) {
    this.#read = read;
  }

  get(stream: string): Promise<Value> {
    const read = this.#underWay.get(stream);
    if (read === undefined) return this.#start(stream);
    const again = (): Promise<Value> => this.#underWay.get(stream)?.current ?? this.#start(stream);
    return (read.next ??= read.current.then(again, again));
  }

  #start(stream: string): Promise<Value> {
    const current = this.#read(stream).finally(() => this.#underWay.delete(stream));
    this.#underWay.set(stream, { current });
    return current;
  }
}
