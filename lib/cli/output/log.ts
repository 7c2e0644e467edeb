import type { JsonObject } from '../../base/json.ts';
import type { LogLevel, WorkerPorts } from '../../ports/ports.ts';
import { note, type Style } from './terminal.ts';

const STYLES: Record<LogLevel, Style> = { DEBUG: 'dim', INFO: 'plain', WARNING: 'yellow', ERROR: 'red' };

/** A command deals with one crawl, so its id is left out. */
export function logText(message: string, fields?: JsonObject): string {
  const json = JSON.stringify({ ...fields, crawl: undefined });
  return json === '{}' ? message : `${message} ${json}`;
}

export const logToTerminal: WorkerPorts['log'] = (level, message, fields) =>
  note(`${level}: ${logText(message, fields)}`, STYLES[level]);
