import type * as Detector from 'jschardet';
import { onDemand } from '../../base/on-demand.ts';

const SAMPLE_BYTES = 64 * 1024;
/** What browsers guess among: the detector's names, and the Encoding Standard's. */
const CANDIDATES: Record<string, string> = {
  ...Object.fromEntries([0, 1, 2, 3, 4, 5, 6, 7, 8].map((last) => [`cp125${last}`, `windows-125${last}`])),
  'iso8859-2': 'iso-8859-2',
  'iso8859-5': 'iso-8859-5',
  'iso8859-7': 'iso-8859-7',
  cp874: 'windows-874',
  cp866: 'ibm866',
  'koi8-r': 'koi8-r',
  'koi8-u': 'koi8-u',
  gb18030: 'gbk',
  big5hkscs: 'big5',
  cp949: 'euc-kr',
  euc_jis_2004: 'euc-jp',
  cp932: 'shift_jis',
};
const LATIN = ['cp1250', 'cp1252', 'cp1254', 'cp1257', 'iso8859-2'];
/** A lone `£` or `é` fits many encodings about as well, and the web's default is then by far the likeliest. */
const LEAD_OVER_USUAL = 1.25;

const detector = onDemand<typeof Detector>('#jschardet');

/** The encoding of bytes that are not valid UTF-8. It is still UTF-8 if they have a few bad bytes among good ones. */
export function guessEncoding(bytes: Uint8Array): string {
  let first = 0;
  while (bytes[first]! < 0x80) first++;
  const sample = bytes.subarray(Math.max(0, first - 1024), first + SAMPLE_BYTES);
  const others = new TextDecoder().decode(sample).replace(/[^\x80-\uffff]+/g, '');
  if (others.replaceAll('\ufffd', '').length * 2 >= others.length) return 'utf-8';
  // A word in any other script is a run of high bytes.
  const hasRuns = sample.some((byte, at) => byte >= 0x80 && sample[at + 1]! >= 0x80);
  const guesses = detector().chardet.detectAll(sample, {
    includeEncodings: hasRuns ? Object.keys(CANDIDATES) : LATIN,
    compatNames: false,
    ignoreThreshold: true,
  });
  const usual = guesses.find(({ encoding }) => encoding === 'cp1252')?.confidence ?? 0;
  const best = guesses.find(({ confidence }) => confidence > usual * LEAD_OVER_USUAL);
  return CANDIDATES[best?.encoding ?? ''] ?? 'windows-1252';
}
