import { escapeMarkup } from '../../results/export/text.ts';

/** HTML that is ready to be put in a page. Any other value is text, and is escaped. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

export type Content = Markup | string | number | undefined | false | readonly Content[];

function render(content: Content): string {
  if (content instanceof Markup) return content.text;
  if (typeof content === 'object') return content.map(render).join('');
  return content === undefined || content === false ? '' : escapeMarkup(String(content));
}

/** A template whose values stay text unless they are `Markup`. */
export function markup(parts: TemplateStringsArray, ...values: Content[]): Markup {
  return new Markup(parts.map((part, at) => part + render(values[at])).join(''));
}

/** A heading that starts with # is over numbers. */
export function table(headings: readonly string[], rows: readonly (readonly Content[])[]): Markup {
  const kind = (at: number): string => (headings[at]!.startsWith('#') ? 'number' : 'text');
  const head = headings.map((heading, at) => markup`<th class="${kind(at)}">${heading.replace(/^#/, '')}</th>`);
  const body = rows.map(
    (row) => markup`<tr>${row.map((cell, at) => markup`<td class="${kind(at)}">${cell}</td>`)}</tr>\n`,
  );
  return markup`<div class="scroll"><table><thead><tr>${head}</tr></thead><tbody>\n${body}</tbody></table></div>`;
}

export function section(title: string, ...content: Content[]): Markup {
  return markup`<section><h2>${title}</h2>${content}</section>\n`;
}

export function remark(text: string): Markup {
  return markup`<p class="dim">${text}</p>`;
}

/** A bar filled to this share, in the colour of that class. */
export function bar(share: number, colour: string): Markup {
  const fill = share > 0 && markup`<i class="${colour}" style="width:${(share * 100).toFixed(1)}%"></i>`;
  return markup`<div class="bar">${fill}</div>`;
}
