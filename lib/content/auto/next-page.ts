// Finds a listing's next page from three signs: what a link says, its place among numbers, and how its URL differs.
import { withPlainDigits } from '../data/numbers.ts';
import type { Node } from '../dom/tree.ts';
import { oneLine } from '../text/walk.ts';
import { above, isCalled, isRoute, type Source, webUrl } from './page.ts';

const either = (list: string): string => list.trim().split(/\s+/).join('|').replaceAll('_', ' ');

const NEXT_WORDS = either(`next older weiter vor vorwärts nächste[rns]? ältere suivante?s? siguientes? seguinte següent
  próxim[ao]s? proxim[ao] successiv[aoi] avanti prossim[ao] volgende nästa næste neste seuraava następn[aey] dalej další
  ďalši[ae] ďalej következő următoare[a]? următorul înainte sonraki ileri sljedeća sledeća naslednja naprej järgmine
  nākamā kitas след(?:ующ\\p{L}+)? далее дальше впер[её]д наступна далі следваща напред επόμεν\\p{L}+ הבא التالي
  التالية بعدی अगला अगले পরবর্তী berikutnya selanjutnya seterusnya tiếp(?:_theo)? trang_sau`);
const NEXT = new RegExp(
  `(?<!\\p{L})(?:${NEXT_WORDS})(?!\\p{L})|[下后後]一?[页頁]|次の?ページ|次へ|^次$|次の\\d+件|다음|ถัดไป`,
  'iu',
);
const MORE =
  /^(?:(?:load|show|view|see) )?more(?: \p{L}+)?$|^mehr (?:laden|anzeigen)|^(?:voir|afficher) plus|^(?:ver|cargar) m[áa]i?s|^показать ещ[её]/iu;
/** These lead on, but not through a listing. */
const OTHER_SEQUENCE =
  /\b(?:post|article|story|product|item|thread|topic|image|photo|slide|month|week|day|year|step)\b/i;
const ARROW = /^(?:[>›→⟩❯▶►▸〉＞]|-+>)$/;
/** Some pagers mean the next page by these, and others the last. */
const DOUBLE_ARROW = /^(?:»|>>|››|≫)$/;
const NEXT_MARKUP = /(?<![a-z])next|next(?![a-z])/i;
const PAGER = /pagin|pager|paging|page-?(?:nav|num|link|list)|pages\b/i;
const CURRENT = /current|active|selected/i;
const SLIDES = /carousel|slide|swiper|slick|gallery|calendar|datepicker/i;
const DAY = /\b(?:19|20)\d\d[/-]\d\d[/-](\d\d)\/?$/;
const PAGE_KEY = /^(?:.*pag(?:e|in).*|p|pg|pn|seite|strona|sayfa|sida|side|strana|stranica|index)$/i;
const OFFSET_KEY = /offset|start|skip|^from$/i;
const CURSOR_KEY = /cursor|after|before|token|^max/i;
const PAGE_WORD = /p[aá]g[ei]|seite|stron|страниц|[页頁]|ページ/i;
/** A pager's link is small. This also bounds the work where links nest. */
const MAX_LINK_NODES = 30;
/** The nodes that may lie between two of a pager's numbers. */
const MAX_GAP = 24;
const MIN_SCORE = 3;

/** A URL's numbers by the word before each, its other parameters, and its path without a page's number. */
function partsOf(whole: URL): { path: string; values: Map<string, string> } {
  const url = whole.hash ? new URL(whole.hash.replace(/^#!?\/?/, '/'), whole) : whole;
  const values = new Map(url.searchParams);
  const path = url.pathname
    .replace(/[/_,-](p|pg|pag[a-z]+|seite|strona|index|offset|start)[/_=:-]?(\d+)(?=[/.]|$)/i, (_, key, number) => {
      values.set(key, number);
      return '';
    })
    .replace(/(?:\/(?:index|default))?\.\w{3,5}$|\/$/, '');
  return { path, values };
}

type Step = 'next' | 'onward' | 'back' | 'same listing' | 'elsewhere';

/** What the difference between two URLs says by itself. */
function stepBetween(here: ReturnType<typeof partsOf>, there: ReturnType<typeof partsOf>): Step {
  const isSamePath = here.path === there.path;
  for (const [key, value] of there.values) {
    const was = here.values.get(key);
    if (value === was) continue;
    const isPage = PAGE_KEY.test(key) && !/size|per|limit|count/i.test(key) && /^\d{1,4}$/.test(value);
    if (!isPage && !OFFSET_KEY.test(key) && !CURSOR_KEY.test(key)) continue;
    // A cursor may count either way.
    if (Number(value) < Number(was) && !CURSOR_KEY.test(key)) return 'back';
    if (isPage && isSamePath && Number(value) === Number(was ?? 1) + 1) return 'next';
    return 'onward';
  }
  if (isSamePath) {
    const dropsPage = [...here.values].some(([key, n]) => PAGE_KEY.test(key) && +n > 1 && !there.values.has(key));
    return dropsPage && there.values.size < here.values.size ? 'back' : 'same listing';
  }
  const [, stem, number] = /^(.*)[/_-](\d{1,3})$/.exec(there.path) ?? [];
  const before = number === '2' && here.path === stem ? '1' : /\d*$/.exec(here.path.slice(-4))![0];
  return stem !== undefined && here.path.startsWith(stem) && +number! === +before + 1 ? 'onward' : 'elsewhere';
}

interface PageNumber {
  readonly value: number;
  readonly row: number;
  readonly link: Node | undefined;
  readonly isMarked: boolean;
}

/** Runs of rising numbers that stand close together, some of them links. */
function pagersOf({ tree }: Node): PageNumber[][] {
  const { table } = tree;
  const runs: PageNumber[][] = [[]];
  for (let row = 0; row < table.size; row++) {
    if (table.type(row).kind !== 'text' || /^(?:script|style|option)$/.test(table.type(table.parent(row)).name))
      continue;
    const text = table.value(row).trim();
    const digits = text.length < 16 && /^(?:page|[\s[(|,·.…-])*(\p{Nd}{1,4})[\s\])|,·.…-]*$/iu.exec(text)?.[1];
    if (!digits) continue;
    const holders = above(tree.node(table.parent(row)), 3);
    const link = holders.find(({ name, attributes }) => name === 'a' && attributes.href !== undefined);
    const isMarked = holders.some(
      (holder) =>
        holder.last - holder.order < 8 && (isCalled(holder, CURRENT) || holder.attributes['aria-current'] === 'page'),
    );
    const number = { value: Number(withPlainDigits(digits)), row, link, isMarked };
    const last = runs.at(-1)!.at(-1);
    if (last && (row - last.row > MAX_GAP || number.value <= last.value)) runs.push([]);
    runs.at(-1)!.push(number);
  }
  // The days of a calendar are no pager, and nor are a table's figures.
  const isDay = ({ link, value }: PageNumber) => Number(DAY.exec(link?.attributes.href ?? '')?.[1]) === value;
  const isInCalendar = ({ row }: PageNumber) =>
    above(tree.node(table.parent(row)), 5).some((at) => isCalled(at, SLIDES));
  return runs.filter(
    (run) => run.length > 1 && run.some(({ link }) => link) && !isInCalendar(run[0]!) && !run.some(isDay),
  );
}

/** All that a link says to a reader, with or without sight. */
function labelsOf(link: Node): string[] {
  const parts = [link, ...link.elements].flatMap(({ attributes }) => [
    attributes['aria-label'],
    attributes.title,
    attributes.alt,
  ]);
  return [link.text, ...parts].flatMap((label) => (label ? oneLine(label) || [] : []));
}

/** The absolute URL of the next page of the listing that a page shows. */
export function nextPage({ root, url }: Source): string | null {
  const here = URL.parse(url);
  if (!here) return null;
  if (!isRoute(here.hash)) here.hash = '';
  const hereParts = partsOf(here);
  const targetOf = (link: Node | undefined) =>
    link && webUrl(link, link.attributes.href)?.replace(/#.*/, (hash) => (isRoute(hash) ? hash : ''));
  const signs = new Map<string, Map<string, number>>();
  const note = (link: Node | undefined, sign: string, weight: number): void => {
    const target = targetOf(link);
    if (!target || target === here.href) return;
    // A form's "Next" may change something.
    if (!/^(?:get)?$/i.test(link!.attributes['data-method'] ?? link!.attributes['data-turbo-method'] ?? '')) return;
    const known = signs.get(target) ?? signs.set(target, new Map()).get(target)!;
    known.set(sign, Math.max(weight, known.get(sign) ?? 0));
  };

  const pagers = pagersOf(root);
  const nearPager = new Uint8Array(root.tree.table.size);
  for (const run of pagers) {
    nearPager.fill(1, Math.max(0, run[0]!.row - MAX_GAP), run.at(-1)!.row + MAX_GAP);
    const isBeforeNext = ({ value }: PageNumber, at: number) =>
      at + 1 === run.length || run[at + 1]!.value === value + 1;
    const current = [
      run.findIndex(({ isMarked }) => isMarked),
      run.findIndex((number, at) => isBeforeNext(number, at) && !targetOf(number.link)),
      run.findIndex(({ link }) => targetOf(link) === here.href),
    ].find((at) => at >= 0);
    if (current === undefined) continue;
    for (const { link, value } of run) {
      if (value === run[current]!.value + 1) note(link, 'number', 2.5);
      else note(link, 'other number', 1);
    }
  }

  for (const link of [...root.tree.elementsNamed('link'), ...root.tree.elementsNamed('a')]) {
    const { href, rel = '', class: names = '' } = link.attributes;
    if (!href || link.last - link.order > MAX_LINK_NODES) continue;
    if (/\bnext\b/i.test(rel)) note(link, 'rel', 2);
    if (link.name === 'link') continue;
    const labels = labelsOf(link).filter((label) => label.length < 36);
    const said = labels.find((label) => NEXT.test(label) && label.split(/[^\p{L}]+/u).filter(Boolean).length < 5);
    const isMarked =
      [link.parent!, link, ...link.elements].some(
        (at) =>
          (at !== link.parent || at.last - at.order < 12) &&
          (isCalled(at, NEXT_MARKUP) || NEXT_MARKUP.test(at.attributes.src?.slice(-30) ?? '')),
      ) && !/prev|last/i.test(names);
    const arrow = labels.some((label) => ARROW.test(label))
      ? 1.5
      : labels.some((label) => DOUBLE_ARROW.test(label))
        ? 1
        : 0;
    const isMore = labels.some((label) => MORE.test(label));
    if (said === undefined && !isMarked && !arrow && !isMore && !/\d/.test(href)) continue;
    const holders = above(link, 3);
    const isInPager = holders.some((at) => at.name !== 'body' && isCalled(at, PAGER));
    if (said === undefined && !isMarked && !arrow && !isMore) {
      if (isInPager || nearPager[link.order]) note(link, 'pager', 1);
      continue;
    }
    if (holders.some((at) => isCalled(at, SLIDES)) || /disabled/.test(names + link.parent!.attributes.class)) continue;
    if (said !== undefined && OTHER_SEQUENCE.test(said)) continue;
    note(link, 'label', said === undefined ? Math.max(arrow, isMarked ? 1.5 : 1) : PAGE_WORD.test(said) ? 3.5 : 2);
    if (nearPager[link.order]) note(link, 'pager', 1.5);
    else if (isInPager && (said !== undefined || arrow)) note(link, 'pager', 1);
  }

  let best = { target: null as string | null, score: MIN_SCORE - 0.01 };
  for (const [target, known] of signs) {
    const there = new URL(target);
    const step = stepBetween(hereParts, partsOf(there));
    let score = { next: 2, onward: 1.5, 'same listing': 1, elsewhere: -0.5, back: -2 }[step];
    if (step === 'elsewhere' && known.has('rel') && !known.has('pager') && !known.has('number')) score -= 1;
    // A link that the pager numbers as some other page is not the next, whatever arrow also leads there.
    for (const [sign, weight] of known) score += sign === 'other number' ? (known.has('number') ? 0 : -2) : weight;
    if (score > best.score) best = { target, score };
  }
  return best.target;
}
