/** The whole titles of the pages that bot defences show in place of the one asked for. */
const TITLES = [
  'just a moment',
  'one moment, please',
  'attention required! \\| cloudflare',
  'please wait\\.* \\| cloudflare',
  'checking your browser[^<]{0,80}',
  'pardon our interruption',
  'access to this page has been denied',
  'access denied',
  'ddos-guard',
  'client challenge',
  'vercel security checkpoint',
  'sucuri website firewall[^<]{0,40}',
  'making sure you.{1,6}re not a bot',
  '(?:robot|security|bot) check',
  '(?:human|bot) verification',
  'captcha(?: challenge| required)?',
  'robot or human',
  'are you a (?:robot|human)',
  '(?:please )?verify (?:that )?you(?: are|.{1,6}re) (?:a )?human',
];
const TITLE = new RegExp(
  `<title[^>]{0,100}>\\s*(?:${TITLES.join('|')})[\\s.!?]*(?:\xe2\x80\xa6|&hellip;)?</title`,
  'iy',
);
/**
 * What only such a page holds. The scripts that the same services add to ordinary pages are no sign. Every page is
 * searched, so each mark has a part with a rare first letter, which is found several times as fast.
 */
const MARKS = [
  { part: '_cf_chl_opt', mark: '_cf_chl_opt' },
  { part: 'Incapsula', mark: 'Incapsula incident ID' },
  { part: '-delivery', mark: '.captcha-delivery.com/c' },
  { part: 'x-captcha', mark: 'id="px-captcha"' },
  { part: 'Captcha', mark: '/errors/validateCaptcha' },
];

/** Such pages are short or say at once what they are, so no more is read of any page. */
const HEAD_BYTES = 4096;
/** An article of the same title has a site's links around it. */
const MAX_LINKS = 5;

/** Whether a response is a bot defence's challenge or refusal, whatever its status. */
export function isChallenge(headers: Readonly<Record<string, string>>, body: Uint8Array): boolean {
  if (headers['cf-mitigated'] === 'challenge' || /^(?:challenge|captcha)$/.test(headers['x-amzn-waf-action'] ?? ''))
    return true;
  if (!(headers['content-type'] ?? 'html').includes('html')) return false;
  const bytes = Buffer.from(body.buffer, body.byteOffset, body.length);
  const head = bytes.toString('latin1', 0, HEAD_BYTES);
  TITLE.lastIndex = Math.max(0, head.search(/<title/i));
  if (!TITLE.test(head) && !MARKS.some(({ part, mark }) => head.includes(part) && head.includes(mark))) return false;
  return bytes.toString('latin1').split(/<a\s/i, MAX_LINKS + 2).length <= MAX_LINKS + 1;
}
