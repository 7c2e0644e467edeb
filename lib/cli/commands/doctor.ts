import { counted } from '../../base/counted.ts';
import { toError, UsageError } from '../../base/errors.ts';
import type { Finding } from '../../runtime/aws/inspect/doctor.ts';
import { openStackBackend } from '../backend/backend.ts';
import { defineCommand } from '../input/command.ts';
import { jsonOption } from '../input/options.ts';
import { anonymous } from '../output/anonymous.ts';
import { note, oneLine, print } from '../output/terminal.ts';

async function* findings(name: string, withSmoke = false): AsyncGenerator<Finding> {
  try {
    const backend = await openStackBackend(name);
    yield { check: 'Credentials', found: 'AWS accepts them.' };
    yield { check: 'Region', found: `Stack ${name} is in ${backend.region}.` };
    yield* (await import('../../runtime/aws/inspect/doctor.ts')).examine({ ...backend, name });
    if (withSmoke) yield* (await import('../backend/smoke.ts')).smoke(backend);
  } catch (error) {
    const { message } = toError(error);
    const check = /credentials/.test(message) ? 'Credentials' : /region/.test(message) ? 'Region' : 'Stack';
    yield { check, found: 'Nothing more can be checked.', mend: message };
  }
}

export default defineCommand({
  summary: 'Check a deployed stack, and say what to mend',
  description:
    'It checks credentials, the region, the concurrency quota, the mappings from queues to functions, dead letters, secrets and the sweep, ' +
    'and runs one small Athena query on each view. It changes none of your data. The exit code is 1 if there is a problem.',
  options: {
    stack: { type: 'string', value: 'NAME', help: 'The stack to check.' },
    smoke: {
      type: 'boolean',
      help: 'Also time a crawl of built-in pages through every stage, and hide account ids and secrets.',
    },
    ...jsonOption,
  },
  examples: ['dragline doctor --stack Dragline', 'dragline doctor --stack Dragline --smoke'],
  async run({ stack, smoke, json }) {
    if (!stack) throw new UsageError('Name the stack to check, as in: dragline doctor --stack Dragline');
    const all: Finding[] = [];
    for await (const finding of findings(stack, smoke)) {
      const [found, mend] = [finding.found, finding.mend].map((text) => (smoke && text ? anonymous(text) : text));
      all.push({ ...finding, found: found!, mend });
      if (json) continue;
      await print(`${(mend ? 'PROBLEM' : 'ok').padEnd(8)}${finding.check}: ${oneLine(found!)}`);
      if (mend) await print(`${' '.repeat(8)}${mend}`);
    }
    const problems = all.filter(({ mend }) => mend).length;
    if (json) await print(JSON.stringify(all, null, 2));
    else
      note(problems > 0 ? `There ${problems === 1 ? 'is' : 'are'} ${counted(problems, 'problem')}.` : 'All is well.');
    return problems > 0 ? 1 : 0;
  },
});
