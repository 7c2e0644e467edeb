import zlib from 'node:zlib';
import { toError } from '../../base/errors.ts';
import { type Damage, type FoundRecord, Splitter } from './split.ts';

/** Gives a range of a file, which is short only at the file's end. */
export type ReadRange = (offset: number, length: number) => Promise<Buffer>;

/** `member` is set if the record has a gzip member to itself, which can then be copied as it is. */
export type WarcEntry = (FoundRecord & { readonly member?: Buffer }) | Damage;

const WINDOW_BYTES = 4 * 1024 * 1024;
/** A member that gives more than this is inflated as a stream: it may be a whole file, gzipped in one go. */
const MAX_INFLATED_BYTES = 8 * 1024 * 1024;
/** Deflate expands at most a thousandfold, so this bounds what one step of the stream gives. */
const STEP_BYTES = 32 * 1024;
const GZIP_START = Buffer.from([0x1f, 0x8b, 8]);
const TRAILER_BYTES = 8;

/** A file, read forwards a window at a time. */
class Window {
  readonly #read: ReadRange;
  #bytes: Buffer = Buffer.alloc(0);
  #start = 0;
  #isLast = false;

  constructor(read: ReadRange) {
    this.#read = read;
  }

  /** The bytes from `offset`: at least `least`, unless the file ends first. */
  async from(offset: number, least: number): Promise<Buffer> {
    if (offset < this.#start || (!this.#isLast && offset + least > this.#start + this.#bytes.length)) {
      [this.#bytes, this.#start] = [await this.#read(offset, WINDOW_BYTES), offset];
      this.#isLast = this.#bytes.length < WINDOW_BYTES;
    }
    return this.#bytes.subarray(offset - this.#start);
  }

  /** The offset of what may be the next gzip member, or else of the file's end. */
  async findMember(offset: number): Promise<number> {
    for (;;) {
      const bytes = await this.from(offset, STEP_BYTES);
      const at = bytes.indexOf(GZIP_START);
      if (at >= 0 || bytes.length < STEP_BYTES) return offset + (at < 0 ? bytes.length : at);
      offset += bytes.length - GZIP_START.length;
    }
  }
}

/** Where the deflate stream starts in a gzip member: RFC 1952, section 2.3. */
function headerLength(bytes: Buffer): number {
  if (bytes.length < 12 || !GZIP_START.equals(bytes.subarray(0, 3))) throw new Error('there is no gzip header');
  const flags = bytes[3]!;
  let at = flags & 4 ? 12 + bytes.readUInt16LE(10) : 10;
  for (const text of [8, 16]) if (flags & text) at = bytes.indexOf(0, at) + 1 || bytes.length;
  return flags & 2 ? at + 2 : at;
}

/** Three bytes of a damaged member may look like the start of another by chance. A whole header hardly can. */
function hasUsualHeader(bytes: Buffer): boolean {
  return bytes[3]! < 32 && [0, 2, 4].includes(bytes[8]!) && (bytes[9]! < 20 || bytes[9] === 255);
}

function checkTrailer(trailer: Buffer, crc: number, size: number): void {
  if (trailer.length < TRAILER_BYTES) throw new Error('unexpected end of file');
  if (trailer.readUInt32LE() !== crc || trailer.readUInt32LE(4) !== size % 2 ** 32)
    throw new Error('its checksum is wrong');
}

/** A member that is small, whole and sound, as nearly all are. Node's gunzip would run on into the next. */
function inflateAtOnce(bytes: Buffer): { data: Buffer; member: Buffer } | undefined {
  try {
    const start = headerLength(bytes);
    const { buffer: data, engine } = zlib.inflateRawSync(bytes.subarray(start), {
      info: true,
      maxOutputLength: MAX_INFLATED_BYTES,
    }) as unknown as { buffer: Buffer; engine: zlib.Zlib };
    const end = start + engine.bytesWritten;
    checkTrailer(bytes.subarray(end), zlib.crc32(data), data.length);
    return { data, member: bytes.subarray(0, end + TRAILER_BYTES) };
  } catch {
    return undefined;
  }
}

/** Gives what a member inflates to, up to any damage, and returns where it ends or what is wrong with it. */
async function* inflateInSteps(window: Window, offset: number): AsyncGenerator<Buffer, number | Error> {
  const inflater = zlib.createInflateRaw();
  const output: Buffer[] = [];
  let endStep: (error?: Error | null) => void = () => {};
  inflater.on('data', (chunk: Buffer) => output.push(chunk)).on('error', (error) => endStep(error));
  const first = await window.from(offset, 4 * STEP_BYTES);
  try {
    const start = offset + headerLength(first);
    let [crc, size] = [0, 0];
    for (let fed = 0; inflater.bytesWritten === fed;) {
      const step = (await window.from(start + fed, STEP_BYTES)).subarray(0, STEP_BYTES);
      if (step.length === 0) throw new Error('unexpected end of file');
      fed += step.length;
      const error = await new Promise<Error | null | undefined>((resolve) => inflater.write(step, (endStep = resolve)));
      for (const chunk of output.splice(0)) {
        crc = zlib.crc32(chunk, crc);
        size += chunk.length;
        yield chunk;
      }
      if (error) throw error;
    }
    const end = start + inflater.bytesWritten;
    checkTrailer(await window.from(end, TRAILER_BYTES), crc, size);
    return end + TRAILER_BYTES;
  } catch (error) {
    // A file that cannot be read is not damaged.
    if ('syscall' in toError(error) || '$metadata' in toError(error)) throw error;
    return toError(error);
  } finally {
    inflater.destroy();
  }
}

async function* readGzipped(window: Window, splitter: Splitter): AsyncGenerator<WarcEntry> {
  let isLost = false;
  for (let offset = 0, bytes; (bytes = await window.from(offset, WINDOW_BYTES / 8)).length > 0;) {
    const whole = inflateAtOnce(bytes);
    if (whole) {
      for (const entry of splitter.push(whole.data, offset, false)) {
        const isAlone = 'bytes' in entry && entry.offset === offset && entry.bytes.length === whole.data.length;
        yield isAlone ? { ...entry, member: whole.member } : entry;
      }
      [offset, isLost] = [offset + whole.member.length, false];
      continue;
    }
    // The last record is held back until the member's checksum has vouched for it.
    let held: WarcEntry | undefined;
    const steps = inflateInSteps(window, offset);
    let step = await steps.next();
    for (; !step.done; step = await steps.next()) {
      for (const entry of splitter.push(step.value, offset, false)) {
        if (held) yield held;
        held = entry;
      }
    }
    const isSound = typeof step.value === 'number';
    if (held && (isSound || held.offset < offset || ('bytes' in held && splitter.hasMore))) yield held;
    if (isSound) {
      [offset, isLost] = [step.value as number, false];
      continue;
    }
    yield* splitter.end(true);
    const isPadding = bytes.every((byte) => byte === 0);
    if ((!isLost || hasUsualHeader(bytes)) && !isPadding)
      yield { offset, problem: `The gzip member cannot be read: ${(step.value as Error).message}.` };
    [offset, isLost] = [await window.findMember(offset + 1), true];
  }
}

/** The records of a WARC file and the places where it is damaged. It may be gzipped: a member a record, or in any other way. */
export async function* readWarc(read: ReadRange): AsyncGenerator<WarcEntry> {
  const window = new Window(read);
  const splitter = new Splitter();
  const start = await window.from(0, WINDOW_BYTES);
  // The first bytes may be the damaged ones.
  if (start.indexOf(GZIP_START) === 0 || (!start.includes('WARC/') && start.includes(GZIP_START))) {
    yield* readGzipped(window, splitter);
  } else {
    for (let offset = 0, bytes; (bytes = await window.from(offset, 1)).length > 0; offset += bytes.length)
      yield* splitter.push(bytes, offset, true);
  }
  yield* splitter.end();
}
