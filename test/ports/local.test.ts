import { tempPorts } from '../support/crawl.ts';
import { portsContract } from './contract.ts';

portsContract(async () => {
  const ports = tempPorts();
  return { ports, take: async (crawl, queue) => ports.queues.take(crawl, queue, 10).map(({ message }) => message) };
});
