// From batches of sorted pairs to groups.

/** @import { Block } from "./blocks.js" */
/** @import { Shape } from "./shapes.js" */

/** @typedef {{ keys: Block, values: Block, ends: Uint8Array, opens: Uint8Array }} Groups */

/** A group's values. Read twice, or taken for an array, a bare iterator would give a wrong result and no error. */
class Values {
  /** @type {Iterator<unknown> | undefined} */
  #unread;

  /** @param {Iterator<unknown>} iterator */
  constructor(iterator) {
    this.#unread = iterator;
  }

  [Symbol.iterator]() {
    const iterator = this.#unread;
    if (!iterator) throw new TypeError("`values` is streamed, and can be read once; `[...values]` makes an array");
    this.#unread = undefined;
    return iterator;
  }

  get length() {
    throw new TypeError("`values` is streamed, and has no length; `[...values]` makes an array");
  }
}

/** Walks the keys of batches. A group may span many keys and many batches. */
export class GroupReader {
  /** @type {unknown[]} */
  #keys = [];
  /** @type {unknown[]} */
  #values = [];
  #ends = new Uint32Array();
  /** @type {Uint8Array} */
  #opens = new Uint8Array();
  #at = 0;
  #ended = false;

  /**
   * @param {Shape} key
   * @param {Shape} value
   * @param {() => Groups | undefined} nextBatch
   */
  constructor(key, value, nextBatch) {
    this.key = key;
    this.value = value;
    this.nextBatch = nextBatch;
  }

  #hasKey() {
    while (this.#at === this.#keys.length && !this.#ended) {
      const batch = this.nextBatch();
      this.#ended = !batch;
      if (!batch) break;
      this.#keys = this.key.decode(batch.keys);
      this.#values = this.value.decode(batch.values);
      this.#ends = new Uint32Array(batch.ends.slice().buffer);
      this.#opens = batch.opens;
      this.#at = 0;
    }
    return !this.#ended;
  }

  #continues() {
    return this.#hasKey() && !this.#opens[this.#at];
  }

  /** The values up to the end of the group or of the batch. */
  #take() {
    const start = this.#at ? this.#ends[this.#at - 1] : 0;
    do this.#at++;
    while (this.#at < this.#keys.length && !this.#opens[this.#at]);
    return this.#values.slice(start, this.#ends[this.#at - 1]);
  }

  /**
   * An iterator that `break` and destructuring do not close, like an array's.
   * @param {unknown[]} first
   */
  #unclosable(first) {
    return Object.assign(this.#stream(first), { return: undefined });
  }

  /** @param {unknown[]} first */
  *#stream(first) {
    yield* first;
    while (this.#continues()) yield* this.#take();
  }

  /** @param {(key: unknown, values: Iterable<unknown>) => void} visit */
  forEach(visit) {
    while (this.#hasKey()) {
      const key = this.#keys[this.#at];
      const first = this.#take();
      // Most groups end within their batch, and an array's iterator is much faster than a generator.
      visit(key, new Values(this.#continues() ? this.#unclosable(first) : first.values()));
      while (this.#continues()) this.#take();
    }
  }
}
