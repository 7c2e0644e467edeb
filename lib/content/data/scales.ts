// The words that multiply a number, as in `450 mil` and `3.5万`.
import { Cache } from '../../base/collections.ts';

/** By power of ten, the words that mean the same wherever they are used. */
const WORDS: Readonly<Record<number, string>> = {
  3: 'thousand tsd tausend mille mila tys тыс тис тысяч тысячи ribu rb nghìn ngàn 千 천 ألف',
  4: '万 萬 만',
  5: 'lakh lakhs lac lacs',
  6: 'million millions millionen mio mn mln miljoen milione milioni millón millones milhão milhões milyon млн juta jt triệu مليون ล้าน',
  7: 'crore crores cr',
  8: '億 亿 억',
  9: 'billion bn mrd mld milliard milliards milliarde milliarden miljard miliardi bilhão bilhões milyar miliar млрд tỷ',
  12: 'trillion tn 兆 조',
};
const POWERS = new Map(
  Object.entries(WORDS).flatMap(([power, words]) => words.split(' ').map((word) => [word, Number(power)] as const)),
);
const LETTERS: Readonly<Record<string, number>> = { k: 3, K: 3, M: 6, B: 9 };
const WORD = /^ ?([千万萬億亿兆천만억조]|\p{L}[\p{L}\p{M}]*(?![\p{L}\p{M}\d]))\.?/u;

const known = new Cache<ReadonlyMap<string, number>>(100);

function wordsOf(locale: string): ReadonlyMap<string, number> {
  let words = known.get(locale);
  if (words) return words;
  const found = new Map<string, number>();
  const format = new Intl.NumberFormat(locale, { notation: 'compact', compactDisplay: 'long' });
  for (const power of [3, 6, 9, 12]) {
    for (const count of [1, 2, 5]) {
      const parts = format.formatToParts(count * 10 ** power);
      const [word, another] = parts.filter(({ type }) => type === 'compact');
      if (word && !another && parts.some(({ value }) => value === String(count)))
        found.set(word.value.toLowerCase(), power);
    }
  }
  known.set(locale, (words = found));
  return words;
}

function powerOf(word: string, isTouching: boolean, before: string, rest: string, locale?: string): number | undefined {
  const isMoney = /(?:\p{Sc}|\b[A-Z]{3}) ?$/u.test(before) || /^ ?\p{Sc}/u.test(rest);
  // Beside no currency, `5m` is a length.
  if (word.length === 1 && word < '\x80')
    return isTouching || /^\p{Sc}/u.test(rest) || (isMoney && /^[kKM] ?(?:\p{Sc}|$)/u.test(word + rest))
      ? word === 'm' && isMoney
        ? 6
        : LETTERS[word]
      : undefined;
  const lower = word.toLowerCase();
  // These are other words too, so they count only beside rupees.
  if (/^(?:lacs?|cr)$/.test(lower) && !/(?:₹|\bRs\.?|INR) ?$/.test(before)) return undefined;
  const own = (locale === undefined ? undefined : wordsOf(locale).get(lower)) ?? POWERS.get(lower);
  if (own !== undefined) return own;
  if (/R\$ ?$/.test(before)) return { mil: 3, mi: 6, bi: 9 }[lower];
  // A thousand in Spanish, and a million in English.
  return lower === 'mil' && isMoney ? NaN : undefined;
}

/** The power of ten that the words after a number stand for, and their length. It is NaN if they could mean two. */
export function scaleAt(before: string, after: string, locale?: string): { power: number; length: number } {
  let [power, length] = [0, 0];
  for (let found; (found = WORD.exec(after.slice(length))); length += found[0].length) {
    const rest = after.slice(length + found[0].length);
    const more = powerOf(found[1]!, found[0][0] !== ' ', before, rest, locale);
    if (more === undefined) break;
    power += more;
  }
  return { power, length };
}
