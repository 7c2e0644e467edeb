import { UsageError } from '../../base/errors.ts';
import { defineCommand } from '../input/command.ts';
import { settingOption, spiderOption } from '../input/options.ts';
import { note, print } from '../output/terminal.ts';

const DIRECTORY_TYPE = 'application/http-message-signatures-directory+json';
/** The headers are meant for a static host, which cannot sign each answer afresh. */
const HEADERS_LIFE_DAYS = 365;

export default defineCommand({
  summary: 'Print the key directory that sites need to verify signed requests',
  description:
    'The key is read from the environment variable that WEB_BOT_AUTH_KEY names. Only its public half is printed.',
  options: {
    ...spiderOption,
    ...settingOption,
    headers: { type: 'boolean', help: 'Print the headers to serve it with, signed for a year, in place of the file.' },
  },
  examples: ['dragline keys > http-message-signatures-directory', 'dragline keys --headers'],
  async run({ spider: target, set, headers }) {
    const { parseSettings, resolveTarget } = await import('../input/target.ts');
    const { resolveSettings } = await import('../../model/settings/settings.ts');
    const { badKey, DIRECTORY_PATH, SigningKey } = await import('../../download/transport/signing.ts');
    const { project, spider } = await resolveTarget(target);
    const { webBotAuthKey, webBotAuthAgent } = resolveSettings(project.settings, spider.settings, parseSettings(set));
    if (!webBotAuthKey) throw new UsageError("There is no key. Set WEB_BOT_AUTH_KEY to secret('NAME').");
    const text = process.env[webBotAuthKey.secret];
    if (!text) throw new UsageError(`Set the environment variable ${webBotAuthKey.secret} to the private key.`);
    const key = SigningKey.from(text);
    if (!key) throw new UsageError(badKey(webBotAuthKey.secret));
    if (!headers) {
      const place = webBotAuthAgent ? new URL(DIRECTORY_PATH, webBotAuthAgent).href : DIRECTORY_PATH;
      note(`Publish this at ${place}, with the headers that --headers prints.`);
      return print(JSON.stringify({ keys: [{ ...key.jwk, kid: key.id }] }, null, 2));
    }
    if (!webBotAuthAgent) throw new UsageError('Set WEB_BOT_AUTH_AGENT to the site that will publish the key.');
    const components = { '"@authority";req': new URL(webBotAuthAgent).host };
    const proof = key.headers(components, 'http-message-signatures-directory', Date.now(), HEADERS_LIFE_DAYS * 86_400);
    const fields = Object.entries({ 'Content-Type': DIRECTORY_TYPE, ...proof });
    return print(fields.map((field) => field.join(': ')).join('\n'));
  },
});
