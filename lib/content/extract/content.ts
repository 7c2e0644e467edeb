import type { Anchor } from '../text/lines.ts';

/** A page's main content, and what it says about itself. A field is null where the page does not say. */
export interface Content {
  /** The headline, without the site's name. */
  title: string | null;
  /** The main content as plain text, without the headline. */
  text: string | null;
  /** The main content as Markdown, from its headline on. */
  markdown: string | null;
  /** Several are joined by commas. */
  author: string | null;
  /** ISO 8601: a day, with the time and offset if the page gives them. */
  published: string | null;
  /** A BCP 47 tag, such as `en` or `pt-BR`. */
  language: string | null;
  description: string | null;
  /** The absolute URL that the page names as its own. */
  canonical: string | null;
}

/** The content, with the places in its Markdown that a URL can name. */
export interface Extracted {
  readonly content: Content;
  readonly anchors: readonly Anchor[];
}

/** The fields in their order, with null for each that is missing or empty. */
export function extracted(found: { [Field in keyof Content]?: string }, anchors: readonly Anchor[] = []): Extracted {
  const fields = ['title', 'text', 'markdown', 'author', 'published', 'language', 'description', 'canonical'] as const;
  const content = Object.fromEntries(fields.map((field) => [field, found[field] || null])) as unknown as Content;
  return { content, anchors };
}
