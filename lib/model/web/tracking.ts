// Parameters that only tell how a visitor came. Names that may also choose a page, such as `ref` or `source`, are not among them.
const NAMES = [
  '(?:utm|mtm|hsa|gad|pf_rd|pd_rd)_\\w+ (?:pk|piwik|matomo)_(?:campaign|cid|source|medium|kwd|keyword|content|vid)',
  '(?:g|d|fb|tt|tw|y|ys)clid msclkid gclsrc [gw]braid srsltid irclickid igsh(?:id)? li_fat_id rdt_cid epik s_kwcid ef_id',
  '_ga _gl _hs(?:enc|mi) __hs(?:tc|sc|fp) hsctatracking mc_[ce]id mkt_tok _kx vero_(?:id|conv) oly_(?:anon|enc)_id',
  'ref_(?:src|url) ref_ spm _openstat cjevent awc sscid ranmid raneaid ransiteid _branch_match_id _trksid _trkparms',
  // Shopify's, on the links of its searches and recommendations. Alone, `_pos` may number a page.
  '_pos(?==\\d+&_(?:sid|fid|psq)=) (?<=_pos=\\d+&)_(?:sid|fid|psq) _ss pr_(?:prod_strat|rec_id|rec_pid|ref_pid|seq)',
];
/** Where a parameter begins. Any `?` after the first is part of a value. */
const START = '(?<=^[^?]*\\?|&)';
const TRACKING = new RegExp(`${START}(?:${NAMES.join(' ').replaceAll(' ', '|')})=[^&#]*`, 'gi');
const EMPTY = new RegExp(`${START}&+`, 'g');
const LAST_EMPTY = new RegExp(`[?&]${START}(?=#|$)`);

/** A link less what differs from visit to visit. `withoutSessionId` is for a link that is kept, and not followed. */
export function withoutTracking(link: string, withoutSessionId?: (url: string) => string): string {
  const bare = (withoutSessionId?.(link) ?? link).replace(TRACKING, '');
  return bare === link ? link : bare.replace(EMPTY, '').replace(LAST_EMPTY, '');
}
