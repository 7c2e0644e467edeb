// Finds the parts of a page whose heading says that they point to other pages. Generated class names say nothing.
import { oneLine } from '../../text/walk.ts';
import { type Box, eachKept, tally } from './survey.ts';

/** In some of the web's largest languages. In others, such parts are told by their names and links alone. */
const PHRASES = [
  '(?:explore |more |other )?(?:related|similar|recommended|featured|popular|latest|recent|trending|sponsored) (?:posts?|articles?|stories|news|products?|items?|content|reads?|reading|videos?|searches|threads|topics|discussions)',
  '(?:you|readers|customers|people)(?: who .{3,30})? (?:may|might|will|also)(?: also)? (?:like|love|enjoy|bought|viewed|read|be interested in).{0,12}',
  'related|recommended(?: for you)?|read (?:next|also)|up next|keep reading|most (?:read|popular|viewed)|more (?:stories|articles|news|posts|like this|to explore)',
  '(?:your )?recently viewed.{0,10}|(?:frequently|often) bought together|complete the look|pairs well with|share this.{0,9}',
  '(?:ähnliche|verwandte|weitere|neueste|beliebte|passende) (?:artikel|beiträge|produkte|themen|meldungen|nachrichten|news|posts)',
  '(?:das )?könnte (?:sie|dich|dir|ihnen|euch) (?:auch |ebenfalls )?(?:interessieren|gefallen)|auch interessant|mehr zum thema|lesen sie auch|meistgelesen|teilen mit',
  '(?:articles|produits) (?:similaires|liés|connexes|récents)|[aà] lire (?:aussi|également)|sur le même (?:sujet|thème)|vous aimerez aussi',
  '(?:artículos|noticias|notícias|entradas|productos|artigos|posts) relacionad[oa]s|(?:también )?te puede interesar|(?:leia|veja) também',
  '(?:articoli|prodotti) correlati|leggi anche|gerelateerde (?:artikelen|berichten)|lees ook|(?:zobacz|czytaj) (?:też|także|również)',
  'читайте также|похожие (?:статьи|записи|новости|товары)|相[关關](?:文章|阅读|閱讀|推荐|新闻|新聞)|推荐阅读|猜你喜欢|関連記事|おすすめ記事|관련 ?기사',
];
const SIGNPOST = new RegExp(`^(?:${PHRASES.join('|')})[\\s:.…!?]*$`, 'iu');
const MAX_HEADING = 100;
/** A part with fewer links than this, or with more of the page's prose, is content that only begins with a pointer. */
const LEAST_LINKED = 0.1;
const MAX_PROSE = 0.5;

/** Drops each such heading after the headline, with the element that it begins. A shop's are never the product's. */
export function dropSignposted(boxes: readonly Box[], isProduct: boolean, headline: Box | undefined): void {
  const page = boxes[0]!;
  // In a manual, they are the author's.
  if (page.codeBlocks + page.terms > 0 || page.anchors > 1) return;
  const textBefore = new Float64Array(boxes.length);
  let length = 0;
  eachKept(boxes, page, (heading) => {
    textBefore[heading.index] = length;
    length += heading.ownProse + heading.ownShort + heading.ownLinks;
    if (heading.level < 2 || heading.length > MAX_HEADING) return;
    if (heading.index <= (headline?.index ?? 0) || !SIGNPOST.test(oneLine(heading.node.text))) return;
    const begins = (outer: Box): boolean =>
      outer !== page && textBefore[outer.index] === textBefore[heading.index] && !outer.holds(headline);
    let part = heading;
    while (part.kept < heading.length + MAX_HEADING && begins(part.parent!)) part = part.parent!;
    const pointsAway = part.linked > LEAST_LINKED * part.length && part.prose < MAX_PROSE * page.prose;
    // Over plain sentences, it is the author's own heading.
    const next = boxes[heading.end];
    if (!isProduct && !pointsAway && next?.name === 'p' && next.prose > 0 && next.linked === 0) return;
    (isProduct || pointsAway ? part : heading).isDropped = true;
  });
  tally(boxes);
}
