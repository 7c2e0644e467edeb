import { isAction, urlsNotForGet } from '../../content/links/actions.ts';
import type { Document } from '../../content/links/document.ts';
import { withoutFragment } from '../../content/links/resolver.ts';

/** Which of a page's links were gathered wholesale. The guards against actions and traps apply to those alone. */
export class Gathering {
  skipsActions = true;
  hasSession = false;
  /** The links that were left out because they act. */
  actions: Set<string> | undefined;
  readonly #gathered: string[] = [];
  readonly #chosen: string[] = [];
  #notForGet: Set<string> | false | undefined;

  /** Notes a link of the page, unless it is to be left out. */
  admits(url: string, page: Document): boolean {
    if (this.skipsActions) {
      this.#notForGet ??= urlsNotForGet(page) ?? false;
      if (isAction(url, this.hasSession) || (this.#notForGet && this.#notForGet.has(withoutFragment(url)))) {
        (this.actions ??= new Set()).add(url);
        return false;
      }
    }
    this.#gathered.push(url);
    return true;
  }

  /** Notes a link that the spider asked for by itself. */
  choose(url: string): void {
    this.#chosen.push(url);
  }

  get links(): readonly string[] {
    return this.#gathered;
  }

  /** The URLs among these requests that nothing but gathering asked for. One that comes too often was asked for too. */
  onlyGathered(requests: readonly { readonly url: string }[]): Set<string> {
    const spare = new Map<string, number>();
    for (const url of this.#gathered) spare.set(url, (spare.get(url) ?? 0) + 1);
    for (const { url } of requests) spare.set(url, (spare.get(url) ?? 0) - 1);
    for (const url of this.#chosen) spare.delete(url);
    return new Set(this.#gathered.filter((url) => (spare.get(url) ?? -1) >= 0));
  }
}
