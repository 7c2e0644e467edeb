import type { z } from 'zod';

function asJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

const BOOLEANS: Record<string, boolean> = {
  true: true,
  yes: true,
  on: true,
  1: true,
  false: false,
  no: false,
  off: false,
  0: false,
};

/**
 * The value that command-line text means to a schema: the first reading that the schema accepts.
 * When it accepts none, the likeliest is returned for validation to complain about.
 */
export function valueFromText(schema: z.ZodType, text: string): unknown {
  const list = text
    .split(',')
    .map((part) => part.trim())
    .filter(Boolean);
  const readings = [
    text,
    asJson(text),
    BOOLEANS[text.toLowerCase()],
    text.trim() ? Number(text) : undefined,
    text.toUpperCase(),
    /^\d{4}-\d\d-\d\d(?:T|$)/.test(text) ? new Date(text) : undefined,
    list,
    list.map(asJson),
  ];
  return readings.find((value) => value !== undefined && schema.safeParse(value).success) ?? asJson(text);
}
