// Factory providers that the compiler checks against each constructor, so that the classes need no decorators.
import type { FactoryProvider, Type } from '@nestjs/common';

/** Names a value that has no class of its own. */
export type ValueToken<Value> = symbol & { readonly value?: Value };
export type Token<Value> = ValueToken<Value> | (Function & { readonly prototype: Value });

export interface Provider<Value> extends FactoryProvider<Value> {
  readonly provide: Token<Value>;
}

/** A token for each argument. An argument that is an object of dependencies takes an object of tokens. */
type Needs<Args> = { readonly [At in keyof Args]: Token<Args[At]> | Tokens<Args[At]> };
type Tokens<Values> = { readonly [Name in keyof Values]: Token<Values[Name]> };
type Need = Token<unknown> | Readonly<Record<string, Token<unknown>>>;

/** Provides `new Class(...needs)`. */
export function provide<Args extends unknown[], Instance>(
  Class: new (...args: Args) => Instance,
  ...needs: Needs<Args> & readonly Need[]
): Provider<Instance>;
export function provide(Class: Type<unknown>, ...needs: readonly Need[]): Provider<unknown> {
  return {
    provide: Class,
    inject: needs.flatMap((need) => (typeof need === 'object' ? Object.values(need) : [need])),
    useFactory(...values: unknown[]) {
      const take = (need: Need): unknown =>
        typeof need === 'object'
          ? Object.fromEntries(Object.keys(need).map((name) => [name, values.shift()]))
          : values.shift();
      return new Class(...needs.map(take));
    },
  };
}
