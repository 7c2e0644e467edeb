import { z } from 'zod';
import { defineItem } from '../../../lib/model/item.ts';

const fields = {
  id: z.int(),
  text: z.string(),
  price: z.number().optional(),
  inStock: z.boolean().nullable().optional(),
  day: z.iso.date().optional(),
  seenAt: z.date().optional(),
  updated_at: z.iso.datetime({ offset: true }).optional(),
  select: z.enum(['new', 'used']).optional(),
  big: z.bigint().optional(),
  tags: z.array(z.string().nullable()).optional(),
  order: z
    .object({ from: z.string(), lineItems: z.array(z.object({ n: z.int(), at: z.date().optional() })) })
    .optional(),
  extra: z.json().optional(),
};

/** An item with every supported type, and with names that SQL reserves. */
export const Thing = defineItem('things', fields);
/** The same after a deploy that adds one field at the top and one inside an object. */
export const LaterThing = defineItem('things', {
  ...fields,
  order: fields.order.unwrap().extend({ note: z.string().optional() }).optional(),
  added: z.string().optional(),
});

const AWKWARD = '🕷️ nul\0 \uffff lf\n cr\r crlf\r\n \u2028\u0085 tab\t "q" \\ a, b={c} \\N';

/** As a callback would give them to `Thing`. */
export const THINGS = [
  {
    id: 1,
    text: `${AWKWARD} \ud83d lone \udc00`,
    price: 0.1 + 0.2,
    inStock: false,
    day: '2024-02-29',
    seenAt: new Date('2026-01-02T03:04:05.678Z'),
    updated_at: '2026-01-01T01:30:00+02:00',
    select: 'used' as const,
    big: 9_223_372_036_854_775_807n,
    tags: ['a, b', null, '', AWKWARD],
    order: { from: 'x=1, y', lineItems: [{ n: 1, at: new Date(0) }, { n: -2 }] },
    extra: { URL: 1, Url: [true, null], half: '\ud83d' },
  },
  { id: Number.MAX_SAFE_INTEGER, text: '' },
  { id: -3, text: 'null', price: 1e300, inStock: null, day: '1500-01-01', big: -1n, tags: [], extra: 'plain' },
];

/** For `LaterThing`. */
export const LATER_THING = { id: 4, text: 'later', order: { from: '', lineItems: [], note: 'n' }, added: 'yes' };

const NULLS = Object.fromEntries(Object.keys(fields).map((name) => [name.toLowerCase(), null]));

export const SELECT_THINGS = `SELECT ${Object.keys(NULLS)
  .map((name) => `"${name}"`)
  .join(', ')} FROM things ORDER BY id`;

/** What `dragline query` gives for `SELECT_THINGS`, locally and on Athena. */
export const EXPECTED_THINGS: Record<string, any>[] = [
  { ...NULLS, id: -3, text: 'null', price: 1e300, day: '1500-01-01', big: -1, tags: [], extra: '"plain"' },
  {
    id: 1,
    text: `${AWKWARD} \ufffd lone \ufffd`,
    price: 0.30000000000000004,
    instock: false,
    day: '2024-02-29',
    seenat: '2026-01-02 03:04:05.678',
    updated_at: '2025-12-31 23:30:00.000',
    select: 'used',
    big: 9_223_372_036_854_775_807n,
    tags: ['a, b', null, '', AWKWARD],
    order: {
      from: 'x=1, y',
      lineitems: [
        { n: 1, at: '1970-01-01 00:00:00.000' },
        { n: -2, at: null },
      ],
    },
    extra: '{"URL":1,"Url":[true,null],"half":"\ufffd"}',
  },
  { ...NULLS, id: Number.MAX_SAFE_INTEGER, text: '' },
];

export const SELECT_LATER = 'SELECT id, added, "order".note AS note, cardinality(tags) AS tags FROM things ORDER BY id';

/** What `SELECT_LATER` gives once the table is `LaterThing`'s, and `LATER_THING` is stored beside `THINGS`. */
export const EXPECTED_LATER = [
  { id: -3, added: null, note: null, tags: 0 },
  { id: 1, added: null, note: null, tags: 4 },
  { id: 4, added: 'yes', note: 'n', tags: null },
  { id: Number.MAX_SAFE_INTEGER, added: null, note: null, tags: null },
];
