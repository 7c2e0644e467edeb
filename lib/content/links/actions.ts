// Links that do something when they are followed. Pages about such things have the same words in their URLs, so a word
// counts only where a server would take it for an order.
import { unescape } from 'node:querystring';
import { Cache } from '../../base/collections.ts';
import type { Document } from './document.ts';
import { withoutFragment } from './resolver.ts';

const anyOf = (...lists: string[]): string => `(?:${lists.join(' ').replaceAll(' ', '|')})`;

// Words are compared in lower case, with no accents, hyphens, underscores or spaces.
const LOG_OUT = anyOf(
  'log(?:me)?(?:out|off) sign(?:out|off) (?:end|destroy|kill)session sessions?(?:destroy|kill) abmelden ausloggen (?:se)?deconnexion (?:se)?deconnecter',
  'cerrar(?:la)?sesion desconectar(?:se)? salir sair (?:terminar|encerrar)sessao esci disconnetti(?:ti)? uitloggen afmelden',
  'wyloguj(?:sie)? wylogowanie odhlasit(?:se)? odhlaseni loggaut loggut logud kirjauduulos kijelentkezes deconectare',
  'c[iı]k[iı]s(?:yap)? oturumukapat keluar [dđ]angxuat v[yi]k?hod выход выити вихід виити завершениесеанса αποσυνδεση',
  '退出(?:登录)? 登出 注销 ログアウト 로그아웃 (?:تسجيل)?(?:ال)?خروج लॉगआउट ออกจากระบบ התנתק(?:ות)?',
);
const UNSUBSCRIBE = 'unsub(?:scribe)? optout abbestellen (?:se)?desabonner desinscription darsedebaja uitschrijven';
const CART = anyOf('(?:shopping)?(?:cart|basket) bag wishlist compare warenkorb panier carrito carrinho carrello');
const SHOP = `(?:add|remove|delete)(?:item|product)?(?:to|from)?${CART} ${CART}(?:add|remove|delete) indenwarenkorb ajouteraupanier buynow`;
const ORDER = new RegExp(
  `^(?:do|user|account|customer|member|wp|ajax)?${anyOf(LOG_OUT, UNSUBSCRIBE, SHOP)}(?:user|all|now)?$`
    .normalize('NFD')
    .replace(/[\u0300-\u036f]/g, ''),
);
const IS_LOG_OUT = new RegExp(`^${LOG_OUT}$`);
/** An article's name, which is as long as a token. */
const SLUG = /\/(?:[a-z\d%]+-)*?(?:[a-z]*[g-z][a-z]*-){2}[a-z\d%-]+\/?$/;
const IS_CART = new RegExp(`^${CART}$`);
const CART_VERB = /^(?:add|remove|delete|update|change|clear|empty)(?:item|product)?$/;
const CHANGE = new RegExp(
  `^(?:un|de|dis|re|do|bulk)?${anyOf(
    'del delete destroy remove trash purge erase drop clear empty reset rollback revert undo restore move rename merge',
    'approve reject accept decline confirm cancel publish activate enable able install upgrade update save set toggle',
    'add create duplicate clone send vote upvote downvote like favou?rite star follow watch subscribe mark flag spam',
    'ban block lock pin hide close archive join leave patrol protect switch',
  )}(?:post|page|comment|item|user|topic|forum|plugin|theme|all|selected|(?:as)?(?:un)?read|patrolled|draft|account|to)?s?$`,
);
/** As the value of `action`, these may go on with anything, as in `changecontentmodel`. */
const CHANGE_PREFIX =
  /^(?:change|delete|remove|reset|revert|create|update|clear|merge|toggle|unlink|import|upload|set(?!t))/;
const TOKEN = /token|nonce|csrf|xsrf|^(?:sectok|sesskey|sesc|formkey|formhash|logouthash|hash|postkey|mypostkey)$/;
/** Parameters whose value says what the server is to do. */
const VERB_NAME = /^(?:\w*action2?|act|a|do|op|cmd|command|task|mode|method|func|event|route|r|controller|mainpage)$/;
/** These name a page, which may be one about logging out. */
const PAGE_NAME = /^(?:page|p|view|module|go)$/;
/** Below these folders, a name is a subject. */
const ABOUT =
  /^(?:(?:api|dev|user)?(?:docs?|guides?|manual|reference)|do[ck]umenta[tc]ion|commands|cli|sdks?|methods|components|packages|features|man\d?|help(?:center|centre)?|hilfe|aide|ayuda|faqs?|support|kb|tutorials?|howto|wiki|blog|news|articles?|posts?|tags?|tagged|topics?|category|glossary|dictionary|questions|search|blob|tree)$/;
/** These may also be where a program with accounts is installed. */
const PROGRAM = /^(?:help|support|kb|wiki|blog|news|components)$/;
const ACCOUNT = /^(?:(?:my)?accounts?|users?|members?|auth|admin|customer|session|newsletter)$/;
const SCRIPT = /\.(?:php\d?|phtml|aspx?|as[hm]x|jspx?|jsf|faces|seam|mvc|do|action|f?cgi|pl|cfml?)$/;
const PAGE = /\.[sx]?html?$/;

function plain(text: string): string {
  if (/^[a-z\d.]*$/.test(text)) return text;
  return unescape(text)
    .toLowerCase()
    .normalize('NFD')
    .replace(/[\u0300-\u036f\s+_-]/g, '');
}

function endsInOrder(names: readonly string[], path = '', hasSession = false): boolean {
  const last = names.at(-1) ?? '';
  // MediaWiki's `Special:UserLogout`, in any language. Other namespaces hold articles.
  if (/^(?:sp[ae][czs]\p{L}*|especial|служебная|特别|特殊|特別):/u.test(last)) return ORDER.test(last.split(':')[1]!);
  const mayBeProgram = SCRIPT.test(path) || (ACCOUNT.test(names.at(-2) ?? '') && !PAGE.test(last));
  if (names.some((name) => ABOUT.test(name) && !(mayBeProgram && PROGRAM.test(name)))) return false;
  // `logout.html` may as well be a manual's page. Only a crawl that has a session has anything to lose by it.
  if (PAGE.test(last))
    return (
      ORDER.test(last.replace(PAGE, '')) && ((hasSession && !names.includes('api')) || ACCOUNT.test(names.at(-2) ?? ''))
    );
  if (/^(?:user)?sessions?$/.test(names.at(-2) ?? '') && /^(?:destroy|delete|end|kill)$/.test(last)) return true;
  // An id or a token may follow the order.
  return names.some(
    (name, at) =>
      (ORDER.test(name) || (CART_VERB.test(name) && IS_CART.test(names[at - 1] ?? ''))) &&
      !(IS_LOG_OUT.test(name) && at < names.length - 1 && SLUG.test(path)) &&
      (!ORDER.test(name) ||
        names.slice(at + 1).every((next) => /[\d@]|^(?:index|all|confirm)$|^.{20}/.test(next)) ||
        /cart|basket/.test(name)),
  );
}

function judge(url: string, hasSession: boolean): boolean {
  const [, path = '', query] = /^[^/]*\/\/[^/?#]*([^?#]*)(?:\?([^#]*))?/.exec(url) ?? [];
  const names = path
    .split('/')
    .filter(Boolean)
    .map((name) => plain(name.split(';', 1)[0]!).replace(SCRIPT, ''));
  // With no product named, it is the page of prices.
  if (!query && names.at(-1) === 'buynow' && names.length === 1) return false;
  if (endsInOrder(names, path, hasSession)) return true;
  if (!query) return false;
  const pairs = query.split(/[&;]/).map((pair) => pair.split('=', 2).map(plain) as [string, string?]);
  const verbs = pairs.flatMap(([name, value = '']) => (VERB_NAME.test(name) ? value.split(/[/.]/) : []));
  const isOrdered = pairs.some(
    ([name, value = '']) =>
      ORDER.test(name) ||
      (PAGE_NAME.test(name) && ORDER.test(value) && !names.some((folder) => ABOUT.test(folder))) ||
      (name === 'title' && value.includes(':') && endsInOrder([value])) ||
      (name === 'method' && /^(?:delete|put|patch)$/.test(value) && /(?:^|&)_method=/.test(query)),
  );
  if (isOrdered || verbs.some((verb) => ORDER.test(verb))) return true;
  const orders = [...verbs, ...pairs.flatMap(([name]) => name.split(/[[\]]/))];
  if ([...names, ...pairs.map(([, value = '']) => value), ...verbs].some((name) => IS_CART.test(name)))
    if (orders.some((order) => CART_VERB.test(order))) return true;
  const isSigned = pairs.some(([name, value]) => value && TOKEN.test(name) && !/page|next|continu/.test(name));
  if (isSigned && verbs.some((verb) => CHANGE_PREFIX.test(verb))) return true;
  // Only the end of a path gives an order: `/archive/report.pdf?token=…` is a download.
  const end = names.findLast((name) => !/^\d+$/.test(name)) ?? '';
  return (
    isSigned &&
    [...orders, end].some(
      (order) =>
        (CHANGE.test(order) && (verbs.includes(order) || order !== 'archive')) || ORDER.test(order.replace(PAGE, '')),
    )
  );
}

/** Most of a page's links are those of the pages before it. */
const [judgedAnonymous, judgedInSession] = [new Cache<boolean>(10_000), new Cache<boolean>(10_000)];

/** Whether a URL logs out, unsubscribes, fills a cart, or has both a verb that changes something and a token. */
export function isAction(url: string, hasSession = false): boolean {
  const judged = hasSession ? judgedInSession : judgedAnonymous;
  let verdict = judged.get(url);
  if (verdict === undefined) judged.set(url, (verdict = judge(url, hasSession)));
  return verdict;
}

/** The URLs that a page's scripts would ask for only by other methods than GET, as in Rails and Yii. */
export function urlsNotForGet(page: Document): Set<string> | undefined {
  if (!page.mayHaveMethods) return undefined;
  const [acting, reading] = [new Set<string>(), new Set<string>()];
  for (const link of page.root.css('a[href], area[href]')) {
    const method = link.xpath('@data-method | @data-turbo-method').get('').trim();
    const url = withoutFragment(page.resolve(link.xpath('@href').get('')) ?? '');
    (/^(?:get)?$/i.test(method) ? reading : acting).add(url);
  }
  // "Show" and "Delete" share a URL.
  for (const url of reading) acting.delete(url);
  return acting;
}
