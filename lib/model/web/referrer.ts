export const REFERRER_POLICIES = [
  'no-referrer-when-downgrade',
  'no-referrer',
  'same-origin',
  'origin',
  'strict-origin',
  'origin-when-cross-origin',
  'strict-origin-when-cross-origin',
  'unsafe-url',
] as const;

export type ReferrerPolicy = (typeof REFERRER_POLICIES)[number];

export const BROWSERS_POLICY = 'strict-origin-when-cross-origin';
