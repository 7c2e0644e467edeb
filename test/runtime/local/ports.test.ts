import { portsContract } from '../../ports/contract.ts';
import { tempPorts } from '../../support/crawl.ts';

portsContract(async () => {
  const ports = tempPorts();
  return { ports, take: async (crawl, queue) => ports.queues.take(crawl, queue, 10).map(({ message }) => message) };
});
