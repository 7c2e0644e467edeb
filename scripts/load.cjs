// Runs a part of the packed code. What V8 compiles of it is kept in the user's cache folder, for the next start.
const fs = require('node:fs');
const paths = require('node:path');
const { pathToFileURL } = require('node:url');
const { cachedDataVersionTag } = require('node:v8');
const { Script } = require('node:vm');

const FILES_KEPT = 60;
/** After more work, V8 may have dropped the compiled form of what ran only at the start. */
const FRESH_CPU_SECONDS = 1.5;

/** The cache is run as code, so nobody else may be able to write it. */
function isPrivate(path) {
  const { uid, mode } = fs.lstatSync(path);
  return !process.getuid || (uid === process.getuid() && (mode & 0o022) === 0);
}

/** A cache file has a line that names the parts which had run, and then V8's data. */
function read(file) {
  try {
    if (!isPrivate(paths.dirname(file)) || !isPrivate(file)) return {};
    const bytes = fs.readFileSync(file);
    const end = bytes.indexOf('\n');
    return { parts: bytes.toString('latin1', 0, end).split(' '), cachedData: bytes.subarray(end + 1) };
  } catch {
    return {};
  }
}

function save(file, parts, data) {
  const folder = paths.dirname(file);
  try {
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    if (!isPrivate(folder)) return;
    const bytes = Buffer.concat([Buffer.from(`${[...parts].join(' ')}\n`), data]);
    // V8 does not check what it reads, so a file is whole on the disk before it has its name.
    const draft = `${file}.${process.pid}-${Math.random()}`;
    fs.writeFileSync(draft, bytes, { flag: 'wx', mode: 0o600, flush: true });
    fs.renameSync(draft, file);
    const files = fs
      .readdirSync(folder)
      .map((name) => [paths.join(folder, name), fs.statSync(paths.join(folder, name)).mtimeMs]);
    for (const [old] of files.sort((a, b) => b[1] - a[1]).slice(FILES_KEPT)) fs.rmSync(old);
  } catch {
    // Without a cache, a start is only slower.
  }
}

function start(first) {
  const { XDG_CACHE_HOME, LOCALAPPDATA, HOME = '' } = process.env;
  const folder = paths.join(XDG_CACHE_HOME || LOCALAPPDATA || paths.join(HOME, '.cache'), 'dragline', 'code');
  // It stands for V8's version, its flags and the processor.
  const tag = cachedDataVersionTag();
  const use = first === 'bin' ? `bin-${/^[a-z]{1,12}$/.exec(process.argv[2] ?? '')?.[0] ?? 'help'}` : first;
  // V8's data holds the code's path, which stack traces would show for another install too.
  const place = Buffer.from(__dirname).reduce((hash, byte) => (hash * 31 + byte) >>> 0, 0);
  const name = `DIGEST_OF_CODE-${process.version}-${process.arch}-${tag}-${place}-${use}`;
  const file = paths.isAbsolute(folder) && paths.join(folder, name);
  const { parts, cachedData } = file ? read(file) : {};
  const filename = paths.join(__dirname, 'code.js');
  const script = new Script(fs.readFileSync(filename).toString('latin1'), { filename, cachedData });
  const known = script.cachedDataRejected === false ? parts.filter(Boolean) : [];
  const covered = new Set(known);
  process.once('exit', (code) => {
    if (!file || code !== 0 || covered.size === known.length || cachedDataVersionTag() !== tag) return;
    const data = script.createCachedData();
    if (process.cpuUsage().user < FRESH_CPU_SECONDS * 1e6) save(file, covered, data);
    // What a long run leaves is better than less, and stays only until a short one has more.
    else if (script.cachedDataRejected !== false || data.length > cachedData.length) save(file, known, data);
  });
  const packed = {};
  script.runInThisContext()(require, packed, pathToFileURL(filename).href);
  return (part) => (covered.add(part), packed.exports[part]());
}

let run;
module.exports = (part) => (run ??= start(part))(part);
