import { Response } from 'dragline';
import { resolveSettings } from '../../../lib/model/settings/settings.ts';
import { collect } from '../../../lib/spider/call.ts';

const settings = resolveSettings();

/** What a feed's callback yields, throws and warns of. */
export async function readFeed(callback: Function, body: string | Uint8Array, type: string, cbKwargs?: object) {
  const warnings: string[] = [];
  const context = { settings, log: { warning: (message: string) => warnings.push(message) } };
  const response = new Response(
    { url: 'https://a.example/feed' },
    { body: Buffer.from(body), headers: { 'content-type': type } },
  );
  const { values, error } = await collect<any>(context, () => callback.call(context, response, cbKwargs));
  return { values, error: error?.message, warnings };
}
