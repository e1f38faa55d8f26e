/** What each type of field is in JavaScript. */
interface Kinds {
  text: string;
  bytes: Uint8Array;
  /** A whole number of up to 53 bits. */
  integer: number;
  /** A whole number of up to 64 bits. The host sees no difference from `integer`. */
  bigint: bigint;
  float: number;
  /** An exact number of up to 38 digits, as text. A number or a bigint may be emitted too. */
  decimal: string;
}

/** The type of a field. With `?` it may be null. */
export type Field = keyof Kinds | `${keyof Kinds}?`;

/** The type of a key or a value: a field, an array of fields, or null for no field at all. */
export type Shape = Field | readonly Field[] | null;

type Of<S, Decimal> = S extends "decimal"
  ? Decimal
  : S extends keyof Kinds
    ? Kinds[S]
    : S extends `${infer Present}?`
      ? Of<Present, Decimal> | null
      : S extends readonly Field[]
        ? { -readonly [At in keyof S]: Of<S[At], Decimal> }
        : null;

/** A key or a value as a job gets it. */
export type Read<S> = Of<S, string>;
/** A key or a value as a job gives it. */
export type Written<S> = Of<S, string | number | bigint>;

/**
 * CSV input. A column is named as in the header, or by a position such as `#1`, and a missing
 * number is null. With `others`, the remaining columns follow as text.
 */
export interface Csv {
  csv: Record<string, "text" | "float" | "decimal">;
  others?: boolean;
}

export type Input = "lines" | "byte-lines" | "whole-file" | Csv;

type Cell<C> = C extends "text" ? string : Read<C> | null;

/** What `map` gets. */
export type InputRecord<I> = I extends Csv
  ? { [Name in keyof I["csv"]]: Cell<I["csv"][Name]> } & (I extends { others: true }
      ? Record<string, unknown>
      : unknown)
  : I extends "lines"
    ? string
    : Uint8Array;

export type Fold = "count" | "sum" | "min" | "max" | "mean" | "whole-mean" | "stddev" | "distinct";

/** A parameter that users set with `-p NAME=VALUE`. Text or a number without a default must be given. */
export type Param = { help: string } & (
  | { kind: "text"; default?: string }
  | { kind: "integer" | "float"; default?: number }
  /** By default false. */
  | { kind: "flag" }
  /** By default the first. */
  | { kind: "choice"; choices: readonly string[] }
  /** The contents of a file that the user names, which are empty if they name none. */
  | { kind: "file" | "binary-file"; required?: boolean }
);

export type Params = Record<string, Param>;

export type ParamValues<P extends Params> = {
  [Name in keyof P]: P[Name] extends { choices: readonly (infer Choice)[] }
    ? Choice
    : {
        text: string;
        integer: number;
        float: number;
        flag: boolean;
        choice: string;
        file: string;
        "binary-file": Uint8Array;
      }[P[Name]["kind"]];
};

export interface InputFile {
  name: string;
  /** Which of the user's inputs it came from, counted from 0. */
  argument: number;
  otherColumns?: string[];
}

/** `this` in a job's methods. A job may keep its own state there too. */
export interface Context<P extends Params> {
  params: ParamValues<P>;
  /** The file that is being mapped. */
  readonly file: InputFile;
  /** The byte offset in its file of the record that is being mapped. */
  readonly offset: number;
  /** Adds to a counter, which the run's report shows. */
  count(name: string, amount?: number): void;
  [state: string]: any;
}

export type Emit<K, V> = V extends null
  ? (key: Written<K>, value?: null) => void
  : (key: Written<K>, value: Written<V>) => void;

/** A field of a row, or an array of them. A number is written as an integer if it is one. */
export type RowField = string | number | bigint | Uint8Array | null | readonly RowField[];

/** Writes a row of these fields. */
export type Write = (...fields: RowField[]) => void;

export interface Job<K extends Shape, V extends Shape, I extends Input, P extends Params> {
  /** What the job does. The first line is a summary. */
  help?: string;
  params?: P;
  /** What pairs are sorted and grouped by. */
  key?: K;
  /** What is collected under a key. */
  value?: V;
  /** What a record is. By default, a line of text. */
  input?: I;
  /** What the host computes, exactly, of each field of a key's values. */
  fold?: Fold | readonly Fold[];
  /** The names of the output's columns. */
  columns?: readonly string[];
  /** The fields of the key, counted from 0, that sort largest first. */
  descending?: readonly number[];
  /** How many leading fields of the key form a group. The rest order its values. */
  groupBy?: number;
  /** How many leading fields of the key only serve to sort, and are left out of the output. */
  hide?: number;
  /** Sorts and reduces nothing: each pair is a row, in input order. */
  mapOnly?: boolean;
  /** Makes each file one task. */
  taskPerFile?: boolean;
  /** Promises that no task or group depends on the one before it, which saves time. */
  stateless?: boolean;
  /** Cuts the output into parts by ranges of keys, so that the parts in turn are in order. */
  totalOrder?: boolean;
  /** Says that each row is a whole input line, whose tabs are written as they are. */
  verbatim?: boolean;
  /** Maps only the lines that hold this text. The host finds them far faster than a job could. */
  onlyLinesWith?: string;

  /** Runs once the parameters are set, and may change the settings above. An exception refuses the command. */
  configure?(): void;
  /** Runs before a map task's first record. */
  setup?(): void;
  /**
   * Emits a record's pairs. A `BadRecord`, or a `SyntaxError` such as that of `JSON.parse`, marks
   * a bad record, whose pairs are taken back. Any other exception fails the job.
   */
  map?(record: InputRecord<I>, emit: Emit<K, V>): void;
  /** Runs after a map task's last record. */
  finish?(emit: Emit<K, V>): void;
  /**
   * Returns one value in place of some of a key's values. Without `reduce` it also reduces.
   *
   * It may run any number of times, on any values in any order, or never, so it must be
   * associative and commutative. `mrhost check` tests that.
   */
  combine?(key: Read<K>, values: Read<V>[]): Written<V>;
  /** Writes a group's rows. The values are streamed, so they can be read once. Without it, each pair is a row. */
  reduce?(key: Read<K>, values: Iterable<Read<V>>, write: Write): void;
  /** Runs after the last group of a part of the output. */
  finishPart?(write: Write): void;
  /** Returns the part of the output for a key. Without it, Hadoop's hash decides. */
  partition?(key: Written<K>, parts: number): number;
}

/** Gives a job its types. The default export of `job.js` is the job. */
export function defineJob<
  const K extends Shape = null,
  const V extends Shape = null,
  const I extends Input = "lines",
  const P extends Params = Record<never, Param>,
>(job: Job<K, V, I, P> & ThisType<Context<P>>): Job<K, V, I, P>;

/** Thrown by `map` for a record that it cannot read. */
export class BadRecord extends Error {}
