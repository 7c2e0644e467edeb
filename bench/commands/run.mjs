// Times every command and library entry point, on a small project and a large one. It needs bash and GNU time.
// Usage: node bench/commands/run.mjs [PAGES ...]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DRAGLINE, median } from '../measure.mjs';
import { casesOf, LEFT_OUT } from './cases.mjs';
import { openShop, spiderSource } from './shop.mjs';

const SMALL = 40;
const SIZES = process.argv.length > 2 ? process.argv.slice(2).map(Number) : [SMALL, 4000];
const PAGES_PER_SPIDER = 100;
const ROOT = fileURLToPath(new URL('../..', import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true, force: true }));

// GNU time gives only hundredths of a second, which is half of what Node takes to start.
const TIMED = `TIMEFORMAT='%3U %3S'; { time /usr/bin/time -q -f %M -o "$0/memory" "$@" 2>&3; } 3>&2 2>"$0/cpu"`;

/** The CPU seconds of a command with its threads and children, and the megabytes of its largest process. */
async function time(cwd, command, { code = 0, env, input = '', until } = {}) {
  const child = spawn('bash', ['-c', TIMED, scratch, ...command], {
    cwd,
    env: { ...process.env, LC_ALL: 'C', XDG_CACHE_HOME: join(scratch, 'cache'), ...env },
  });
  let stderr = '';
  child.stderr.on('data', (text) => (stderr = `${stderr}${text}`.slice(-2000)));
  child.stdout.on('data', (text) => until?.test(text) && child.stdin.end());
  if (until) child.stdin.write(input);
  else child.stdin.end();
  const [exit] = await once(child, 'close');
  if (exit !== code) {
    console.error(`${command.join(' ')} exited with ${exit}:\n${stderr}`);
    process.exitCode = 1;
    return { cpu: NaN, megabytes: NaN };
  }
  const [user, system] = readFileSync(join(scratch, 'cpu'), 'utf8').split(' ').map(Number);
  return { cpu: user + system, megabytes: Number(readFileSync(join(scratch, 'memory'), 'utf8')) / 1024 };
}

async function makeProject(origin, pages) {
  const folder = mkdtempSync(join(scratch, 'project-'));
  const others = Array.from({ length: Math.floor(pages / PAGES_PER_SPIDER) }, (_, at) => `shop${at}`);
  const files = {
    'package.json': '{ "type": "module" }',
    'spiders/lamps.mjs': spiderSource('lamps', origin),
    ...Object.fromEntries(others.map((name) => [`spiders/${name}.ts`, spiderSource(name, origin)])),
    'urls.txt': Array.from({ length: pages * 20 }, (_, id) => `${origin}/lamp/${id}\n`).join(''),
    'long.html': await (await fetch(`${origin}/long`)).text(),
  };
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/dragline'));
  symlinkSync(join(ROOT, 'node_modules/aws-cdk-lib'), join(folder, 'node_modules/aws-cdk-lib'));
  return folder;
}

const starts = [];
async function runAll(pages) {
  const { origin, state, close } = await openShop(pages);
  const folder = await makeProject(origin, pages);
  const results = new Map();
  for (const { name, args, program, shop, ...options } of casesOf(origin, pages)) {
    Object.assign(state, shop);
    if (program) writeFileSync(join(folder, 'program.mjs'), program);
    starts.push(await time(folder, [process.execPath, '-e', '0']));
    results.set(
      name,
      await time(folder, program ? [process.execPath, 'program.mjs'] : [...DRAGLINE, ...args], options),
    );
  }
  close();
  return results;
}

const timed = new Set([...casesOf('http://shop.example', 0).map(({ args }) => args[0]), ...LEFT_OUT]);
const missing = readdirSync(join(ROOT, 'lib/cli/commands')).filter((file) => !timed.has(file.replace('.ts', '')));
if (missing.length > 0) throw new Error(`No case in cases.mjs runs ${missing.join(', ')}.`);

// The first pass fills the cache of compiled code, as a user's first run of each command does.
await runAll(SMALL);
if (process.exitCode) process.exit();
const columns = [];
for (const pages of SIZES) columns.push(await runAll(pages));

const [cpu, megabytes] = ['cpu', 'megabytes'].map((name) => median(starts.map((start) => start[name])));
console.log(
  `On Node ${process.version}, node -e 0 takes ${(cpu * 1000).toFixed(0)} ms of CPU and ${megabytes.toFixed(0)} MB.\n`,
);
const row = (cells) => console.log(`| ${cells.join(' | ')} |`);
row(['Case', ...SIZES.flatMap((pages) => [`CPU, ${pages} pages`, 'MB'])]);
row(['---', ...SIZES.flatMap(() => ['--:', '--:'])]);
for (const name of columns[0].keys()) {
  const results = columns.map((column) => column.get(name));
  row([name, ...results.flatMap((one) => [`${(one.cpu / cpu).toFixed(1)}×`, one.megabytes.toFixed(0)])]);
}
