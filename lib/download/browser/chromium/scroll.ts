// Scripts that scroll a page as a reader would, a screen at a time, since much is only drawn while it is in view.

const SCROLLER = `window[Symbol.for('dragline.scroller')]`;

/**
 * A long list may keep only the rows near the screen. Its rows are copied as they pass, and a row is known again by its
 * text and its place, as its element may be made anew or used for another.
 */
const LIST = `class {
  rows = [];
  byText = new Map();
  shown = new Map();
  constructor(element, pane) {
    Object.assign(this, { element, pane });
  }
  look() {
    const { element, pane } = this;
    const origin = pane.scrollTop - (pane === document.scrollingElement ? 0 : pane.getBoundingClientRect().top);
    const found = [...element.children].flatMap((child) => {
      const { top, left, height } = child.getBoundingClientRect();
      const text = child.textContent.trim() || child.querySelector('img')?.src;
      return text && height > 0 ? { child, text, top: top + origin, left, height } : [];
    }).sort((a, b) => a.top - b.top || a.left - b.left);
    const counts = new Map();
    for (const { text } of found) counts.set(text, (counts.get(text) ?? 0) + 1);
    const apart = (a, b) => Math.abs(a.top - b.top) + Math.abs(a.left - b.left);
    const replaced = [...this.shown.keys()].filter(({ text }) => !counts.has(text));
    const shown = new Map();
    for (const { child, ...now } of found) {
      const alike = this.byText.get(now.text) ?? [];
      const isOnly = counts.get(now.text) === 1 && alike.length === 1;
      const row =
        alike.findLast((old) => old.text === now.text && !shown.has(old) &&
          (apart(old, now) < now.height / 2 || (isOnly && (this.shown.has(old) || apart(old, now) < pane.clientHeight / 2)))) ??
        [...replaced, ...this.shown.keys()].find((old) => apart(old, now) < 2 && !shown.has(old)) ??
        this.rows[this.rows.push({}) - 1];
      if (row.text !== now.text) this.byText.set(now.text, (alike.push(row), alike));
      shown.set(Object.assign(row, now, { copy: child.cloneNode(true) }), child);
    }
    this.shown = shown;
  }
  restore() {
    this.look();
    const [first] = this.shown.keys();
    const lost = this.rows.filter((row) => !this.shown.has(row) && row.top < first?.top).sort((a, b) => a.top - b.top || a.left - b.left);
    if (lost.length > 1) for (const row of [...lost.map(({ copy }) => copy), ...this.shown.values()]) this.element.append(row);
  }
}`;

/** Many apps scroll a pane and not the window. The step back lets a page that is at its end already see a scroll. */
const CLASS = `class {
  lists = new Map();
  changed = new Set();
  returnsLeft = 3;
  constructor() {
    new MutationObserver((changes) => {
      for (const { type, target, removedNodes } of changes) if (type !== 'childList' || removedNodes.length > 0) this.changed.add(target);
    }).observe(document, { childList: true, characterData: true, subtree: true });
  }
  async move(places) {
    for (const [pane, top] of places) pane.scrollTo({ top, behavior: 'instant' });
    for (let frames = 0; frames < 2; frames++) await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    // A page that is redrawing may do the rest on a timer.
    if (this.changed.size > 0) await new Promise((resolve) => setTimeout(resolve, 30));
  }
  async begin() {
    const panes = [...document.querySelectorAll('body, body *')].filter(
      (element) => element.scrollHeight > element.clientHeight + 1 && element.clientHeight > 50 && /auto|scroll/.test(getComputedStyle(element).overflowY),
    );
    this.ends = new Map([...panes, document.scrollingElement].filter(Boolean).map((pane) => [pane, pane.scrollHeight - pane.clientHeight]));
    this.starts = [...this.ends.keys()].map((pane) => [pane, pane.scrollTop - pane.clientHeight / 2]);
    await this.move(this.starts);
  }
  findsList() {
    const { size } = this.lists;
    for (let element of this.changed) {
      const pane = [...this.ends.keys()].findLast((each) => each !== document.scrollingElement && each.contains(element)) ?? document.scrollingElement;
      for (; element?.isConnected && pane.contains(element) && !this.lists.has(element); element = element.parentElement) {
        if (!(element.childElementCount > 2)) continue;
        const tops = [...element.children].map((child) => child.getBoundingClientRect().top).sort((a, b) => a - b);
        if (tops.at(-1) - tops[0] < pane.clientHeight / 2) continue;
        this.lists.set(element, new (${LIST})(element, pane));
        break;
      }
    }
    this.changed.clear();
    return this.lists.size > size;
  }
  async step() {
    // A list is only noticed once it has lost rows, so the way is gone again.
    if (this.findsList() && this.returnsLeft-- > 0) return this.move(this.starts).then(() => true);
    for (const list of this.lists.values()) list.look();
    const behind = [...this.ends].filter(([pane, end]) => pane.scrollTop < end - 1).map(([pane, end]) => [pane, pane.scrollTop, end]);
    await this.move(behind.map(([pane, top, end]) => [pane, Math.min(end, top + 0.9 * pane.clientHeight)]));
    const hasMoved = behind.some(([pane, top]) => pane.scrollTop > top);
    if (behind.length === 0) dispatchEvent(new Event('scroll'));
    return hasMoved;
  }
}`;

/** A list that keeps only some of its rows grows in nothing but height. */
export const HEIGHTS = `Array.from(${SCROLLER}?.ends.keys() ?? [], (pane) => pane.scrollHeight)`;
/** Begins a way down to where the page now ends. */
export const BEGIN_SCROLL = `(${SCROLLER} ??= new (${CLASS})()).begin()`;
/** Goes one screen on, and says whether there was one. */
export const SCROLL_ON = `${SCROLLER}?.step()`;
/** Puts back the rows that lists have let go. The page's scripts would undo it, so it is done as the DOM is read. */
export const RESTORE_ROWS = `${SCROLLER}?.lists.forEach((list) => list.restore());`;
