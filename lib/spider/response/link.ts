import type { Response } from './response.ts';

/** A link on a page. */
export interface Link {
  /** Absolute, and without the fragment. */
  readonly url: string;
  /** All the text within the element, untrimmed. */
  readonly text: string;
  /** What follows the `#`, or ''. */
  readonly fragment: string;
  /** Whether `rel` says nofollow. */
  readonly nofollow: boolean;
}

/** What a rule takes its links from: a `LinkExtractor`, or an object of your own. */
export interface LinkSource {
  extractLinks(response: Response): Iterable<Link>;
}
