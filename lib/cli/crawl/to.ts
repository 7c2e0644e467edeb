import { UsageError } from '../../base/errors.ts';
import { allowDestinations } from '../../delivery/bookings.ts';
import { hasPassword, kindOfUrl, parseAddress, passwordVariable, withoutPassword } from '../../model/destinations.ts';
import { secret } from '../../model/request/secret.ts';
import { parseOutput, STDOUT } from '../../results/export/output.ts';
import { openStackBackend } from '../backend/backend.ts';

/** The values of `--to` as they may be stored. A password stays in this process's environment, which its threads get. */
export function storableTargets(texts: readonly string[], stack: string | undefined): string[] {
  return texts.map((text) => {
    if (text.startsWith('secret:')) return `secret:${secret(text.slice('secret:'.length)).secret}`;
    const kind = kindOfUrl(text);
    if (!kind) {
      const isInS3 = text.startsWith('s3://');
      if (text === STDOUT || (!isInS3 && (stack !== undefined || text.includes('://')))) {
        const file = stack === undefined ? 'a file' : 'a file at s3://';
        throw new UsageError(`--to takes a URL that starts with postgres:// or https://, ${file}, or secret:NAME.`);
      }
      parseOutput(text, true);
      return text;
    }
    const url = parseAddress(kind, text);
    if (!hasPassword(url)) return url.href;
    if (stack !== undefined) {
      throw new UsageError(
        "A stack would have to store that URL's password. Add the URL to the stack's secrets, and use --to secret:NAME.",
      );
    }
    process.env[passwordVariable(withoutPassword(url))] = url.href;
    return withoutPassword(url);
  });
}

/** What `--to` adds to the values of `--set`. */
export async function targetsSetting(texts: readonly string[], stack: string | undefined): Promise<string> {
  const to = storableTargets(texts, stack);
  if (stack !== undefined) await allowDestinations((await openStackBackend(stack)).ports.ledger, to);
  return `DELIVER_TO=${JSON.stringify(to)}`;
}
