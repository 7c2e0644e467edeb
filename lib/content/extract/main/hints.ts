// What an element's tag, role and names say about its part in the page.
import { Cache } from '../../../base/collections.ts';
import type { Node } from '../../dom/tree.ts';
import { setOf, SWITCHED_OFF } from '../../text/traits.ts';
import { firstBelow, has, isPermalink } from '../../text/walk.ts';

/** What a page says that it is. It decides whether comments are content, and how much beside the prose is. */
export type Kind = 'article' | 'discussion' | 'product' | 'other';

/** A control, or what is shown only to screen readers or on demand. */
export const UNSEEN = 1;
/** What every page of a site has around its content. */
export const CHROME = 2;
/** Adverts, sharing, invitations and pointers to other pages. */
export const EXTRA = 4;
export const COMMENTS = 8;
/** Words about the content: bylines, dates and tags. */
export const ABOUT = 16;
/** What is never the content, however much it says: a consent dialog, or the footer. */
export const NOTICE = 32;
export const MAIN = 64;
/** Called the body of an article. */
export const BODY = 128;
/** A tab or a fold, which is content although it is closed. */
export const PANEL = 256;
/** In a forum, what stands around a post: its writer's profile, reactions, and quotes of other posts. */
export const AROUND_POST = 512;
export const CAPTION = 1024;
export const HEADER = 2048;
/** In a shop, what stands around a product: reviews, other products, and the terms of sale. */
export const AROUND_PRODUCT = 4096;
/** The hints against an element that its names can give. */
export const NAMED = CHROME | EXTRA | COMMENTS | ABOUT | NOTICE | HEADER | AROUND_PRODUCT;

const table = (...groups: [hint: number, names: string][]): Map<string, number> =>
  new Map(groups.flatMap(([hint, names]) => names.split(/\s+/).map((name) => [name, hint] as const)));

const TAGS = table(
  [UNSEEN, 'button dialog rt label'],
  [CHROME, 'nav aside menu search'],
  [NOTICE, 'footer'],
  [CAPTION, 'figcaption'],
  [HEADER, 'header'],
  [MAIN, 'main'],
);

const ROLES = table(
  [UNSEEN, 'tooltip menu menubar listbox'],
  [NOTICE, 'dialog alertdialog contentinfo'],
  [CHROME, 'navigation banner complementary search toolbar'],
  [PANEL, 'tablist tabpanel region'],
  [MAIN, 'main'],
);

/** Whole class names that hide an element. */
const CLASSES = setOf('hidden hide d-none is-hidden noprint mw-editsection robots-nocontent');
const FOR_SCREEN_READERS = /sr-only|visually-?hidden|screen-?reader|show-for-sr|element-invisible|offscreen/i;

/** Words within a class name or an id. */
const WORDS = table(
  [
    CHROME,
    `nav navbar navigation navi navheader navfooter menu menus megamenu submenu subnav topnav sidenav sidebar sidebars
      aside breadcrumb breadcrumbs crumbs masthead topbar toolbar pagination pager paging skip skiplink offcanvas flyout
      dropdown login signin minicart toc filter filters facet facets navbox rail tooltip blogroll tagcloud seitenleiste sidebox`,
  ],
  [NOTICE, 'footer colophon copyright cookie cookies consent gdpr onetrust cmplz modal popup popover legal'],
  [
    EXTRA,
    `ad ads adv advert adverts advertisement advertising adsense adslot dfp sponsor sponsored werbung anzeige publicidad
      promo outbrain taboola share shares sharing sharedaddy shariff addthis addtoany social socials newsletter subscribe
      subscription signup optin related relatedposts recommended recommendations recirc trending popular upsell upsells
      crosssell cta paywall donate feedback disclaimer disclosure prev previous yarpp readmore verwandte teilen relacionados relacionadas compartir partage correlati`,
  ],
  [
    COMMENTS,
    'comment comments commentlist disqus respond replies kommentar kommentare commentaires comentarios reviews',
  ],
  [
    ABOUT,
    'byline author authors autor bio meta metadata postmeta postmetadata tags categories postinfo postdate dateline timestamp date',
  ],
  [CAPTION, 'caption credit credits bildunterschrift'],
  [PANEL, 'accordion collapse collapsible tab tabs tabbed tabpanel pane panel faq answer'],
  [AROUND_POST, 'signature profile postprofile userinfo extras stats rank reactions likes actions controls notices'],
  [
    AROUND_PRODUCT,
    `banner review testimonial testimonials carousel similar recently recommend recommendation shipping delivery returns
      payment financing footnote footnotes alert alerts notification toast error`,
  ],
  [HEADER, 'header'],
);

/** A name that goes on after one of these tells of the page's state or subject, not of what the element is. */
const QUALIFIERS = /^(?:has|with|no|not|without|is|tag|category|format|enable|enabled|show|hide|hidden|js)$/;
const BODY_NAME =
  /(?:^|[ _-])(?:article|entry|post|story|blog|news|artikel|markdown)[_-]{0,2}(?:body|content|text)(?:$| )|articlebody/i;
/** Two letters beside a digit are part of a generated name, as the `ad` of `c1ad9`. */
const WORD = /[A-Z]?[a-z]{3,}|[A-Z][a-z]{2}|[A-Z]{3,}(?![a-z])|(?<![A-Za-z\d])[a-z]{2}(?![a-z\d])|Ad(?![a-z\d])/g;
/** Utility classes for wide screens, which undo a `hidden`. */
const SHOWN_WHEN_WIDE = /(?:^|\s)(?:(?:sm|md|lg|xl):(?:block|flex|grid|inline|table)|d-(?:sm|md|lg|xl)-(?!none))/;

function hintsOfName(name: string): number {
  // A utility class with a condition or a value says nothing of the element.
  if (/[:[]/.test(name)) return 0;
  if (CLASSES.has(name) || FOR_SCREEN_READERS.test(name)) return UNSEEN;
  if (name === 'widget' || name === 'secondary') return CHROME;
  if (/^(?:post|entry|article)[_-]+(?:info|utility)$/.test(name)) return ABOUT;
  let hints = BODY_NAME.test(name) ? BODY : 0;
  for (const word of name.match(WORD) ?? []) {
    const lower = word.toLowerCase();
    if (QUALIFIERS.test(lower)) break;
    hints |= WORDS.get(lower) ?? 0;
  }
  return hints;
}

const known = new Cache<number>(5000);

/** A site has far more lists of names than names, so both are kept. */
export function hintsOfNames(names: string | undefined): number {
  if (!names) return 0;
  let hints = known.get(names);
  if (hints !== undefined) return hints;
  const each = names.split(/\s+/);
  hints = each.length === 1 ? hintsOfName(names) : each.reduce((all, name) => all | hintsOfNames(name), 0);
  if (hints & UNSEEN && SHOWN_WHEN_WIDE.test(names)) hints &= ~UNSEEN;
  if (names.length < 500) known.set(names, hints);
  return hints;
}

/** Most ids are used once, and would push the classes out of the cache. */
const hintsOfId = (id: string): number => hintsOfName(id) & ~UNSEEN;

/** An id may be made from a title, and a manual has sections on "Comments" and "Cookies". */
function isNamedAfterTitle(element: Node): boolean {
  const { name, attributes } = element;
  if (/^(?:h\d|dt|a|span)$/.test(name) || /^(?:(?:ref)?sect\d|section|refentry|chapter)$/.test(attributes.class ?? ''))
    return true;
  if (name === 'section' && attributes.class === undefined && element.parent!.name === name) return true;
  const link = firstBelow(element, 'a');
  return (
    link !== undefined && (link.attributes.href === `#${attributes.id}` || (name === 'section' && isPermalink(link)))
  );
}

/** What the page says of an element in words that have one meaning: its tag and its role. */
export function hintsOfTag({ name, attributes: { role } }: Node): number {
  return (TAGS.get(name) ?? 0) | (role ? (ROLES.get(role) ?? 0) : 0);
}

/** Text that is kept from screen readers still shows, if they are given a copy or it titles what they do read. */
function isOnlyUnspoken({ name, previous, next }: Node): boolean {
  const isCopy = (other: Node | undefined): boolean => FOR_SCREEN_READERS.test(other?.attributes.class ?? '');
  return name === 'p' || (name === 'span' && (isCopy(previous) || isCopy(next)));
}

export function hintsOf(element: Node): number {
  const { name, tag } = element;
  if (tag.hints >= 0) return tag.hints;
  if (name === 'body' || name === 'html') return 0;
  const { attributes } = tag;
  const isUnspoken = attributes['aria-hidden'] === 'true';
  const { class: names, id, itemprop } = attributes;
  let hints = hintsOfTag(element) | hintsOfNames(names);
  const fromId = id ? hintsOfId(id) : 0;
  if (fromId !== 0 && !isNamedAfterTitle(element)) hints |= fromId;
  if (itemprop === 'articleBody') hints |= BODY;
  if (has(element, SWITCHED_OFF) || (isUnspoken && !isOnlyUnspoken(element))) hints |= UNSEEN;
  // React sends the parts of a page that were slow to make as hidden elements, which a script moves into place.
  if (hints & PANEL || id?.startsWith('S:')) hints &= ~UNSEEN;
  // The label of a task holds its checkbox, which unlike that of a form sends nothing.
  const box = name === 'label' ? firstBelow(element, 'input')?.attributes : undefined;
  if (
    box?.type === 'checkbox' &&
    (box.name ?? box.value ?? box.id) === undefined &&
    /^(?:li|p)$/.test(element.parent!.name)
  )
    hints &= ~UNSEEN;
  if (name === 'blockquote' && /quote/i.test(`${names} ${Object.keys(attributes).join()}`)) hints |= AROUND_POST;
  // A blog gives each post a class for its author and for each of its subjects.
  if (names?.includes('hentry')) hints &= BODY;
  // A column of dates or authors is data.
  if (name === 'td' || name === 'th' || name === 'tr') hints &= ~(ABOUT | COMMENTS);
  // In these cases the element's place counts too.
  if (fromId === 0 && !isUnspoken && name !== 'label') tag.hints = hints;
  return hints;
}
