// Chooses a page's main list among its repeated parts, and each record's main link.
import type { Node } from '../dom/tree.ts';
import { firstBelow, headingLevel } from '../text/walk.ts';
import { above, isRoute, type Page, webUrl } from './page.ts';
import { classesOf, type Repeats } from './repeats.ts';

export interface Entry {
  /** One element, or several that follow each other, as a heading and its paragraph do. */
  readonly parts: Node[];
  readonly link: Node | undefined;
}

/** Only so many groups are looked into, which keeps the work in step with the page's size. */
const CANDIDATES = 14;
const MIN_SCORE = 2.5;
const NEVER_RECORDS = /^(?:b|i|em|strong|br|img|option|label|button|code|pre|th|font)$/;
const ACTION = /cart|basket|wishlist|compare|login|share|mailto|[/?&=](?:tags?|author|category|users?|members?)\b/i;
const FILE = /\.(?:pdf|docx?)(?:$|\?)/i;
const PICTURE = /\.(?:jpe?g|png|gif|webp)(?:$|\?)/i;

/** More text counts, but ever less, so that many records outweigh a few sections. */
const weightOf = (page: Page, member: Node): number =>
  Math.sqrt(Math.min(page.length(member), 400)) * (page.pieces(member) > 1 ? 1 : 0.4);

/** A link's place in its record: its path, its column, and its rank among the record's other links there. */
function linksByPlace(page: Page, { paths }: Repeats, member: Node): Map<string, Node> {
  const links = new Map<string, Node>();
  const seen = new Map<string, Set<string>>();
  let column = 0;
  for (const element of [member, ...member.elements]) {
    if (element.name === 'td' && element.parent === member) column++;
    const href = element.name === 'a' && paths[element.order] ? element.attributes.href?.trim() : undefined;
    if (!href || (/^(?:#|javascript:|mailto:|tel:)/i.test(href) && !isRoute(href))) continue;
    const place = `${paths[element.order]} ${column}`;
    const hrefs = seen.get(place) ?? seen.set(place, new Set()).get(place)!;
    const key = `${place} ${hrefs.add(href).size}`;
    if (!links.has(key) || page.length(element) > page.length(links.get(key)!)) links.set(key, element);
  }
  return links;
}

export function isTitle(link: Node): boolean {
  const around = [link, link.parent, link.parent?.parent, ...link.children.slice(0, 4)];
  return around.some((at) => at && (headingLevel(at.name) > 0 || /title|headline/i.test(at.attributes.class ?? '')));
}

/** Each member's main link. It differs from record to record, has the title, and is often given twice. */
function mainLinks(
  page: Page,
  repeats: Repeats,
  members: readonly Node[],
): { links: (Node | undefined)[]; isRow: boolean } {
  const all = members.map((member) => linksByPlace(page, repeats, member));
  const places = new Map<string, { hrefs: Set<string>; worth: number }>();
  for (const links of all) {
    const uses = new Map<string, number>();
    for (const { attributes } of links.values()) uses.set(attributes.href!, (uses.get(attributes.href!) ?? 0) + 1);
    for (const [at, [key, link]] of [...links].entries()) {
      const href = link.attributes.href!;
      const place = places.get(key) ?? places.set(key, { hrefs: new Set(), worth: 0 }).get(key)!;
      if (place.hrefs.has(href)) continue;
      place.hrefs.add(href);
      const worth =
        1 +
        Math.min(page.length(link), 40) / 40 +
        +isTitle(link) +
        1.5 * +FILE.test(href) +
        (uses.get(href)! > 1 ? 0.7 : 0);
      place.worth += (worth + 0.3 / (at + 1)) * (ACTION.test(href) || PICTURE.test(href) ? 0.4 : 1);
    }
  }
  const [key, best] = [...places].reduce(
    (a, b) => (b[1].worth > a[1].worth ? b : a),
    ['', { hrefs: new Set<string>(), worth: 0 }],
  );
  // A grid's row has a second link that is as good as its first.
  const isRow = !key.endsWith(' 1') || (places.get(key.replace(/1$/, '2'))?.worth ?? 0) > best.worth * 0.6;
  const firsts = all.map((links) => links.get(key));
  const linked = firsts.filter(Boolean).length;
  // Links that many records share, such as an author's, stand for none of them.
  if (best.hrefs.size < linked * 0.75) return { links: [], isRow };
  const folder = (link: Node | undefined) => link?.attributes.href!.replace(/[^/=]*\/?$/, '');
  const usual = folder(firsts.find(Boolean));
  const standIn = (links: Map<string, Node>) => [...links.values()].find((link) => usual && folder(link) === usual);
  return { links: firsts.map((link, at) => link ?? standIn(all[at]!)), isRow };
}

function contentsOf(page: Page, { paths }: Repeats, member: Node): Set<number> {
  const shape = new Set<number>();
  let column = 0;
  for (const element of member.elements) {
    if (element.name === 'td' && element.parent === member) shape.add(-++column);
    else if (paths[element.order] && (element.name === 'img' || page.length(element) > 0))
      shape.add(paths[element.order]!);
  }
  return shape;
}

/** Whether a row is a table's first and is all bold, as old pages write their headings, unlike the row after it. */
export function isBoldRow(page: Page, row: Node): boolean {
  const isBold = (at: Node | undefined): boolean => {
    const bold = at?.elements.filter(({ name }) => name === 'b' || name === 'strong') ?? [];
    return bold.length > 1 && bold.reduce((sum, each) => sum + page.length(each), 0) >= page.length(at!);
  };
  let [before, after] = [row.previous, row.next];
  while (before && before.kind !== 'element') before = before.previous;
  while (after && after.kind !== 'element') after = after.next;
  return !before && row.parent!.name !== 'tfoot' && after !== undefined && isBold(row) && !isBold(after);
}

/** Whether a row's table begins with a row of several headings. */
function hasHeadings(page: Page, row: Node): boolean {
  const table = above(row, 3).find(({ name }) => name === 'table');
  const top = table && firstBelow(table, 'tr');
  const cells = top?.children.filter(({ kind }) => kind === 'element') ?? [];
  return cells.length > 1 && (cells.slice(1).every(({ name }) => name === 'th') || isBoldRow(page, top!));
}

function judge(page: Page, repeats: Repeats, members: readonly Node[]): { entries: Entry[]; score: number } {
  const { links, isRow } = mainLinks(page, repeats, members);
  const shapes = members.map((member) => contentsOf(page, repeats, member));
  const linked = links.filter(Boolean).length;
  const isLinked = linked >= Math.max(Math.min(2, members.length), members.length / 8);
  const models = isLinked ? shapes.filter((_, at) => links[at]) : shapes;
  const counts = new Map<number, number>();
  for (const shape of models) for (const path of shape) counts.set(path, (counts.get(path) ?? 0) + 1);
  const isUsual = (path: number): boolean => (counts.get(path) ?? 0) > models.length / 2;
  const usual = [...counts.keys()].filter(isUsual).length;
  // Rows under headings are records, however short their cells are.
  const isTable = !isLinked && members[0]!.name === 'tr' && hasHeadings(page, members[0]!);
  const entries: Entry[] = [];
  let score = 0;
  for (const [at, member] of members.entries()) {
    const shared = [...shapes[at]!].filter(isUsual).length;
    const likeness = (shared + 1) / (usual + shapes[at]!.size - shared + 1);
    const link = isLinked ? links[at] : undefined;
    const cells = member.name === 'tr' && !link && member.children.filter(({ name }) => /^t[dh]$/.test(name));
    // A cell across a whole table heads the rows below it.
    const isHeader =
      cells &&
      (cells.every(({ name }) => name === 'th') ||
        (at === 0 && isBoldRow(page, member)) ||
        (isTable && cells.length === 1 && Number(cells[0]!.attributes.colspan) > 1));
    if (isHeader || (!link && likeness < 0.6 && !(isTable && shapes[at]!.size > 1))) continue;
    entries.push({ parts: [member], link });
    const hasPicture = member.elements.some(({ name }) => name === 'img');
    const hasPrice = page.texts.slice(member.order, member.last + 1).some((text) => /\p{Sc}/u.test(text ?? ''));
    const richness = Math.min(usual + 2, 8) / 8;
    // A menu is all links, and prose is paragraphs with few.
    const anchors = member.elements.filter(({ name }) => name === 'a');
    const isMenu =
      anchors.length > 2 && anchors.reduce((sum, at) => sum + page.length(at), 0) > page.length(member) * 0.95;
    const isProse = member.name === 'p' && linked < members.length * 0.8;
    const bonus =
      (link ? (isTitle(link) || FILE.test(link.attributes.href!) ? 1.5 : 1) : isTable ? 1 : 0.3) *
      (hasPicture ? 1.3 : 1) *
      (hasPrice ? 1.5 : 1) *
      (isMenu || isProse ? 0.2 : 1);
    score += weightOf(page, member) * likeness * richness * bonus * (repeats.isAround[member.order] ? 0.1 : 1);
  }
  // Length counts for less than what each record holds, or a long list of names would beat a short one of products.
  // Records of several rows each hold more than their first row.
  const span = isLinked && members[0]!.name === 'tr' ? members.length / (entries.length || 1) : 1;
  const total = span * (score / (entries.length || 1) ** 0.25) * (isRow && !isTable ? 0.4 : 1);
  return {
    entries,
    score: isTable && !repeats.isAround[members[0]!.order] ? Math.max(total, MIN_SCORE + total / 100) : total,
  };
}

/** Where the same kinds of element follow every record, they belong to it. */
function withFollowers(page: Page, entries: readonly Entry[]): readonly Entry[] {
  const starts = new Set(entries.map(({ parts }) => parts[0]));
  const followers = entries.map(({ parts: [first] }) => {
    const found: Node[] = [];
    for (let at = first!.next; at && !starts.has(at); at = at.next)
      if (at.kind === 'element' && page.length(at) > 0) found.push(at);
    return found;
  });
  const [model] = followers;
  const fits = (found: Node[]) => found[0] !== undefined && found[0].name === model![0]?.name;
  if (!followers.every(fits) || (entries.length === 1 && !/^(?:h\d|dt)$/.test(entries[0]!.parts[0]!.name)))
    return entries;
  // What follows the last record may be the rest of the page.
  followers.at(-1)!.splice(model!.length);
  return entries.map((entry, at) => ({ ...entry, parts: [...entry.parts, ...followers[at]!] }));
}

/** An element's name and those above it, up to the first of them that has a class. */
function placeOf(member: Node): string {
  const holders = above(member, 4);
  const named = holders.findIndex(
    (at) => at !== member && !/^(?:tr|body|html)$/.test(at.name) && classesOf(at).length > 0,
  );
  const kind = named < 0 ? '' : classesOf(holders[named]!)[0]!.replace(/\d+/g, '');
  return `${holders
    .slice(0, named < 0 ? 3 : named + 1)
    .map(({ name }) => name)
    .join('<')}.${kind}`;
}

/** Tells a list from the others on any page of its listing: where its records stand, and a class that all have. */
export function shapeOf(entries: readonly Entry[]): string {
  const members = entries.map(({ parts }) => parts[0]!);
  const shared = classesOf(members[0]!).find((name) => members.every((member) => classesOf(member).includes(name)));
  return `${placeOf(members[0]!)} ${shared ?? ''}`;
}

function listLike(page: Page, repeats: Repeats, shape: string): readonly Entry[] {
  const [place = '', shared] = shape.split(' ');
  const fits = (at: Node) =>
    place.startsWith(`${at.name}<`) &&
    page.length(at) > 0 &&
    placeOf(at) === place &&
    (!shared || classesOf(at).includes(shared));
  const groups = repeats.groups.filter((group) => group.some(fits)).slice(0, CANDIDATES);
  const judged = groups.map((group) =>
    judge(
      page,
      repeats,
      group.filter((at) => page.length(at) > 0),
    ),
  );
  // "Nothing found" may stand where a record would.
  const best = judged
    .sort((a, b) => b.score - a.score)[0]
    ?.entries.filter(({ link, parts }) => link ?? page.pieces(parts[0]!) > 1);
  return best?.length ? withFollowers(page, best) : [];
}

/** The records of the main list, or of the list of this shape, in order. */
export function mainList(page: Page, repeats: Repeats, shape?: string): readonly Entry[] {
  if (shape !== undefined) return listLike(page, repeats, shape);
  const candidates = repeats.groups.flatMap((group) => {
    if (group.length < 2 || NEVER_RECORDS.test(group[0]!.name)) return [];

    // A wrapper of one element was judged in its stead.
    const { parent } = group[0]!;
    const isWrapped = (member: Node) => page.length(member.parent!) === page.length(member);
    if (repeats.groups[repeats.paths[parent!.order]!]!.length === group.length && group.every(isWrapped)) return [];
    const members = group.filter((member) => page.length(member) > 0);
    const rough = members.reduce((sum, at) => sum + weightOf(page, at) * (repeats.isAround[at.order] ? 0.1 : 1), 0);
    return members.length < 2 ? [] : [{ members, rough: rough / members.length ** 0.25 }];
  });
  const judged = candidates
    .sort((a, b) => b.rough - a.rough)
    .slice(0, CANDIDATES)
    .map(({ members }) => judge(page, repeats, members))
    .filter(({ entries }) => entries.length > 1);
  const best = judged.reduce((a, b) => (b.score > a.score ? b : a), { entries: [], score: MIN_SCORE });
  return best.entries.length > 0 ? withFollowers(page, best.entries) : [];
}

export const urlOf = ({ link }: Entry): string | null => (link && webUrl(link, link.attributes.href)) ?? null;
