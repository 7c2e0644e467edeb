import { listCrawls, updateCrawl } from '../state/crawls.ts';
import type { Step } from './index.ts';

export const step: Step = async function* ({ ports }) {
  for (const { id } of (await listCrawls(ports.ledger)).filter(({ format }) => format < 3)) {
    await updateCrawl(ports, id, () => ({ format: 3, fenced: undefined }));
    yield '';
  }
};
