import { endOfHead, failsDigest, parseFields, RECORD_END, type WarcRecord } from './record.ts';

/** `offset` is where it starts in its file or, if that is gzipped, where its gzip member does. */
export interface FoundRecord extends WarcRecord {
  readonly offset: number;
  /** The whole record, with its proper ending. */
  readonly bytes: Buffer;
}

export interface Damage {
  readonly offset: number;
  readonly problem: string;
}

/** A record is held in memory, as a page is. */
const MAX_RECORD_BYTES = 256 * 1024 * 1024;
const MAX_HEAD_BYTES = 128 * 1024;
const MARK = 'WARC/';
const VERSION_LINE = /^WARC\/\d\.\d+[ \t]*\r?\n/;
/** Enough to see a record's first line, or the ending of one and the start of the next. */
const LOOK_AHEAD = 16;

function afterBlanks(bytes: Buffer, at: number): number {
  while (bytes[at] === 10 || bytes[at] === 13) at++;
  return at;
}

/**
 * Cuts a stream of bytes into records. A record's length is trusted only if the record ends where it says. After one
 * that does not, the search for the next starts just inside it, so a wrong length loses no record but its own.
 */
export class Splitter {
  #chunks: Buffer[] = [];
  #size = 0;
  /** How many bytes must be in hand before another look is of use. */
  #needed = 0;
  /** For each chunk in hand: where it starts in the stream, and its offset in the file. */
  #origins: { start: number; offset: number; isPlain: boolean }[] = [];
  #consumed = 0;
  /** Set from a report of damage until the next record, as the bytes between are part of that damage. */
  #isLost = false;

  /** `isPlain` says that the chunk is at `offset` of the file as it is, and was not inflated from there. */
  *push(chunk: Buffer, offset: number, isPlain: boolean): Generator<FoundRecord | Damage> {
    this.#origins.push({ start: this.#consumed + this.#size, offset, isPlain });
    this.#chunks.push(chunk);
    this.#size += chunk.length;
    if (this.#size >= this.#needed) yield* this.#split(false);
  }

  /** Whether a record has begun and not ended. */
  get hasMore(): boolean {
    return this.#size > 0;
  }

  /** Gives what is left, where the stream ends or has a gap. `isExplained` says that the gap has been reported. */
  *end(isExplained = false): Generator<FoundRecord | Damage> {
    yield* this.#split(true, isExplained);
    this.#isLost = isExplained;
  }

  #offsetOf(at: number): number {
    const position = this.#consumed + at;
    while ((this.#origins[1]?.start ?? Infinity) <= position) this.#origins.shift();
    const { start, offset, isPlain } = this.#origins[0]!;
    return isPlain ? offset + position - start : offset;
  }

  /** The record at `at` and where it ends; what is wrong with it; or how many bytes it takes to tell. */
  #read(bytes: Buffer, at: number, isLast: boolean): { record: FoundRecord; end: number } | string | number {
    const more = (count: number): string | number => (isLast ? 'The record is cut short.' : count);
    const first = bytes.toString('latin1', at, at + LOOK_AHEAD);
    if (!VERSION_LINE.test(first))
      return first.length < LOOK_AHEAD && !isLast ? LOOK_AHEAD : 'These bytes are no WARC record.';
    const start = endOfHead(bytes, at, at + MAX_HEAD_BYTES);
    if (start < 0) return bytes.length - at < MAX_HEAD_BYTES ? more(bytes.length - at + 1) : 'Its head has no end.';
    const head = bytes.toString('utf8', at, start);
    if (/WARC\/\d\.\d+\r?\nWARC-/.test(head.slice(1))) return 'The record is cut short.';
    const fields = parseFields(head);
    const length = fields.get('content-length') ?? '';
    if (!/^\d+$/.test(length)) return 'The record has no valid Content-Length.';
    if (Number(length) > MAX_RECORD_BYTES)
      return `The record says that it has ${length} bytes, and the limit is ${MAX_RECORD_BYTES}.`;
    const end = start + Number(length);
    if (end > bytes.length) return more(end - at);
    const isProper = RECORD_END.equals(bytes.subarray(end, end + RECORD_END.length));
    if (!isProper) {
      if (bytes.length < end + LOOK_AHEAD && !isLast) return end + LOOK_AHEAD - at;
      const next = afterBlanks(bytes, end);
      if (next < bytes.length && bytes.toString('latin1', next, next + MARK.length) !== MARK)
        return 'The record does not end where its Content-Length says.';
    }
    const block = bytes.subarray(start, end);
    // Only here: wget has given revisit records the digest of a block that they do not hold.
    if (fields.get('warc-type') === 'response' && failsDigest(block, fields.get('warc-block-digest')))
      return 'The record does not match its WARC-Block-Digest.';
    const whole = isProper
      ? bytes.subarray(at, end + RECORD_END.length)
      : Buffer.concat([bytes.subarray(at, end), RECORD_END]);
    return { record: { fields, block, bytes: whole, offset: this.#offsetOf(at) }, end };
  }

  *#split(isLast: boolean, isExplained = false): Generator<FoundRecord | Damage> {
    const bytes = this.#chunks.length === 1 ? this.#chunks[0]! : Buffer.concat(this.#chunks);
    let at = 0;
    this.#needed = 0;
    while ((at = afterBlanks(bytes, at)) < bytes.length) {
      const found = this.#read(bytes, at, isLast);
      if (typeof found === 'number') {
        this.#needed = found;
        break;
      }
      if (typeof found === 'object') {
        this.#isLost = false;
        at = found.end;
        yield found.record;
        continue;
      }
      const next = bytes.indexOf(MARK, at + 1);
      const isRecord = VERSION_LINE.test(bytes.toString('latin1', at, at + LOOK_AHEAD));
      if ((isRecord || !this.#isLost) && !(isExplained && next < 0))
        yield { offset: this.#offsetOf(at), problem: found };
      this.#isLost = true;
      // The mark may lie across the end of what is in hand.
      at = next >= 0 ? next : isLast ? bytes.length : Math.max(at + 1, bytes.length - MARK.length);
    }
    if (at < bytes.length) this.#offsetOf(at);
    else this.#origins = [];
    this.#chunks = at < bytes.length ? [bytes.subarray(at)] : [];
    this.#size = bytes.length - at;
    this.#consumed += at;
  }
}
