import { CloudWatchLogsClient, paginateFilterLogEvents } from '@aws-sdk/client-cloudwatch-logs';
import type { LogLine } from '../../../ports/ports.ts';
import { CLIENT_OPTIONS } from '../client.ts';

/** A line can reach CloudWatch this long after its time, so each look goes back over the end of the last. */
const LATE_MS = 60_000;

function parseLine(text: string): Omit<LogLine, 'at'> | undefined {
  try {
    const { stage: _stage, invocation: _invocation, ...line } = JSON.parse(text) as Record<string, never>;
    return line as unknown as LogLine;
  } catch {
    return undefined;
  }
}

/** Gives a function that reads those of a crawl's lines in these log groups that it has not read before. */
export function stackLogReader(groups: readonly string[], crawl: string, from: number): () => Promise<LogLine[]> {
  const client = new CloudWatchLogsClient(CLIENT_OPTIONS);
  const seen = new Map<string, number>();
  let startTime = from;
  return async () => {
    const [lines, askedAt] = [[] as LogLine[], Date.now()];
    for (const logGroupName of groups) {
      const input = { logGroupName, startTime, filterPattern: `{ $.crawl = "${crawl}" }` };
      for await (const { events = [] } of paginateFilterLogEvents({ client }, input)) {
        for (const { eventId, timestamp: at = 0, message = '' } of events) {
          const [id, line] = [`${logGroupName} ${eventId}`, parseLine(message)];
          if (line?.crawl === crawl && !seen.has(id)) lines.push({ ...line, at } as LogLine);
          seen.set(id, at);
        }
      }
    }
    startTime = Math.max(from, askedAt - LATE_MS);
    for (const [id, at] of seen) if (at < startTime) seen.delete(id);
    return lines.sort((a, b) => a.at - b.at);
  };
}
