// The TypeScript values of Solidity types. As in viem, integers of up to 48 bits are numbers and wider ones bigints.

type SmallInteger = `${"u" | ""}int${8 | 16 | 24 | 32 | 40 | 48}`;

interface Parameter {
  readonly name?: string | undefined;
  readonly type: string;
}

type ValueOfType<Type extends string, P> = Type extends `${infer Item}[${string}]`
  ? ValueOfType<Item, P>[]
  : Type extends "tuple"
    ? P extends { components: infer Components extends readonly Parameter[] }
      ? Named<Components>
      : never
    : Type extends "bool"
      ? boolean
      : Type extends SmallInteger
        ? number
        : Type extends `${"u" | ""}int${string}`
          ? bigint
          : string;

export type ValueOf<P extends Parameter> = ValueOfType<P["type"], P>;

export type Named<Parameters extends readonly Parameter[]> = {
  readonly [P in Parameters[number] as P["name"] & string]: ValueOf<P>;
};

export type Positional<Parameters extends readonly Parameter[]> = {
  -readonly [I in keyof Parameters]: ValueOf<Parameters[I]>;
};
