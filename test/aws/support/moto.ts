import { devNull } from 'node:os';
import { join } from 'node:path';
import { once, startServer, tool, until } from './processes.ts';

export const ACCOUNT = '123456789012';
export const REGION = 'us-east-1';

/** Starts moto, and leaves this process and its children no way to any other AWS. Gives moto's URL. */
export const useMoto = once(async () => {
  for (const name of Object.keys(process.env)) if (/^(?:AWS|CDK)_|_proxy$/i.test(name)) delete process.env[name];
  Object.assign(process.env, {
    AWS_ACCESS_KEY_ID: 'test',
    AWS_SECRET_ACCESS_KEY: 'test',
    AWS_REGION: REGION,
    AWS_DEFAULT_REGION: REGION,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    CDK_DISABLE_CLI_TELEMETRY: 'true',
    CDK_DISABLE_VERSION_CHECK: 'true',
  });
  const moto = startServer(tool('moto/bin/python'), [join(import.meta.dirname, 'moto-server.py')]);
  const port = await until('moto to start', () => {
    if (moto.hasEnded) throw new Error(`moto ended: ${moto.stderr}`);
    return /^(\d+)\n/.exec(moto.stdout)?.[1];
  });
  // It writes nothing here but the cause of a 500.
  moto.child.stderr.pipe(process.stderr);
  const url = `http://127.0.0.1:${port}`;
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: url,
    AWS_ENDPOINT_URL_S3: url,
    AWS_ENDPOINT_URL_STS: url,
    // moto finds no bucket in a template's URL if its host is an address.
    AWS_ENDPOINT_URL_S3_FOR_CLOUDFORMATION: `http://localhost:${port}`,
  });
  return url;
});
