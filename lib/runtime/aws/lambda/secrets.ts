import type { Clock } from '../../../ports/clock.ts';
import type { WorkerPorts } from '../../../ports/ports.ts';
import { secretListName, type StackConfig } from '../config.ts';

/** How long a rotated secret's old value may still be used. */
const SECRET_LIFE_MS = 300_000;

/** Waiting mends none of these. A secret that is granted by name and was never made can be refused as well as not found. */
const IS_MISSING = /^(?:ResourceNotFound|ParameterNotFound|AccessDenied)/;

type Read = (id: string) => Promise<string | undefined>;

const readParameter: Read = async (name) => (await import('./secret-stores.ts')).readParameter(name);
const readSecret: Read = async (id) => (await import('./secret-stores.ts')).readSecret(id);

/** Reads the secrets that the stack lists from Secrets Manager or SSM. A failure is not remembered. */
export function secretReader(
  { name: crawler, secrets, secretLists = 0 }: Pick<StackConfig, 'name' | 'secrets' | 'secretLists'>,
  clock: Clock,
): WorkerPorts['secret'] {
  const known = new Map<string, { value: Promise<string | undefined>; until: number }>();
  const remembered = (id: string, read: Read): Promise<string | undefined> => {
    let secret = known.get(id);
    if (!secret || secret.until <= clock.now()) {
      known.set(id, (secret = { value: read(id), until: clock.now() + SECRET_LIFE_MS }));
      secret.value.catch(() => known.delete(id));
    }
    return secret.value;
  };
  return async (name) => {
    let ids = secrets;
    for (let list = 0; list < secretLists && !Object.hasOwn(ids, name); list++)
      ids = JSON.parse((await remembered(secretListName(crawler, list), readParameter))!) as typeof secrets;
    if (!Object.hasOwn(ids, name)) return undefined;
    return remembered(ids[name]!, readSecret).catch((error: Error) =>
      IS_MISSING.test(error.name) ? undefined : Promise.reject(error),
    );
  };
}
