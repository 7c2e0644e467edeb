/** AWS's errors quote the caller's ARN, whose session is often named after a person, and may quote the signed request. */
const PRIVATE: readonly (readonly [RegExp, string])[] = [
  [/(?<=:(?:assumed-role|federated-user|user)\/)[\w+=,.@/-]+/g, 'NAME'],
  [/(?<=\/\/)[^\s/]+@/g, 'LOGIN@'],
  [/\b(?:AKIA|ASIA)[A-Z\d]{16}\b|[A-Za-z\d+/]{40,}=*/g, 'SECRET'],
  [/(?<!\d)\d{12}(?!\d)/g, 'ACCOUNT'],
];

/** Text that is fit for a bug report: without an account's id, a caller's name or a credential. */
export function anonymous(text: string): string {
  const keys = ['SESSION_TOKEN', 'SECRET_ACCESS_KEY', 'ACCESS_KEY_ID'].map((name) => process.env[`AWS_${name}`] ?? '');
  // An emulator's dummy keys are words such as "test".
  for (const key of keys) if (key.length >= 16) text = text.replaceAll(key, 'SECRET');
  return PRIVATE.reduce((result, [pattern, mask]) => result.replace(pattern, mask), text);
}
