import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const DRAGLINE = [process.execPath, fileURLToPath(new URL('../dist/lib/cli/bin.js', import.meta.url))];

/** Runs a command in an empty folder under GNU time. `inspect` sees the folder before it is removed. */
export async function measure(command, inspect, onStart = () => {}) {
  const cwd = mkdtempSync(join(tmpdir(), 'dragline-bench-'));
  try {
    const child = spawn('/usr/bin/time', ['-f', '%U %S %e %M', '-o', 'time.txt', ...command], {
      cwd,
      stdio: ['ignore', 'ignore', 'pipe'],
    });
    let stderr = '';
    child.stderr.on('data', (text) => (stderr = `${stderr}${text}`.slice(-2000)));
    onStart(child);
    const [code] = await once(child, 'close');
    if (code !== 0) throw new Error(`${command.join(' ')} exited with ${code}:\n${stderr}`);
    const [user, system, seconds, kilobytes] = readFileSync(join(cwd, 'time.txt'), 'utf8').split(' ').map(Number);
    return { cpu: user + system, seconds, megabytes: kilobytes / 1024, ...(await inspect(cwd)) };
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}

export function readJsonLines(path) {
  return readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));
}

/** Student's t for 95%, by degrees of freedom. Past the list, its last is a little too wide. */
const T_95 = [NaN, 12.71, 4.3, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26];

export const geometricMean = (values) => Math.exp(values.reduce((sum, one) => sum + Math.log(one), 0) / values.length);

/** The geometric mean of one figure from each round, with its 95% confidence interval. */
export function withInterval(values, digits = 1) {
  const [mean, count] = [geometricMean(values), values.length];
  if (count < 2) return mean.toFixed(digits);
  const variance = values.reduce((sum, one) => sum + Math.log(one / mean) ** 2, 0) / (count - 1);
  const factor = Math.exp((T_95[count - 1] ?? T_95.at(-1)) * Math.sqrt(variance / count));
  return `${mean.toFixed(digits)} (${(mean / factor).toFixed(digits)}–${(mean * factor).toFixed(digits)})`;
}

export function median(values) {
  return values.toSorted((a, b) => a - b)[values.length >> 1];
}
