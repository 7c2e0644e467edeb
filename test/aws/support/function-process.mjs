// Stands in for Lambda's Node runtime: loads the handler, and runs each event that the parent sends.
import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

const [file, name] = process.env._HANDLER.split('.');
const handler = createRequire(import.meta.url)(resolve(file))[name];

process.on('disconnect', () => process.exit());
process.on('message', ({ event, timeoutMs }) => {
  const deadline = Date.now() + timeoutMs;
  const context = {
    awsRequestId: randomUUID(),
    memoryLimitInMB: process.env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
    getRemainingTimeInMillis: () => deadline - Date.now(),
  };
  handler(event, context).then(
    (response) => process.send({ response }),
    (error) => process.send({ error: error.stack }),
  );
});
