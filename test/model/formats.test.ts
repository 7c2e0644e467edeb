import { expect, test } from 'vitest';
import { decodeMessage } from '../../lib/model/messages.ts';
import { STAGES } from '../../lib/stages/index.ts';
import { deliver } from '../../lib/stages/shared/deliver.ts';

test.each([4, 0, '1', undefined])('a message of format %s is refused', (format) => {
  expect(() => decodeMessage(JSON.stringify({ format, type: 'request' }))).toThrow('reads up to format 3');
});

test.each(STAGES)('the $name stage leaves a message of an unknown type on its queue', async (stage) => {
  const message: any = { type: 'later', crawl: 'a' };
  expect(await deliver({} as any, stage, stage.queue, [{ id: 'm', receives: 1, message }])).toMatchObject([
    { ids: ['m'], error: { message: expect.stringContaining('does not know the message "later"') } },
  ]);
});
