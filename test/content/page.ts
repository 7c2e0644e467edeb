import { Response } from '../../lib/index.ts';

export const URL_OF_PAGE = 'https://example.com/docs/page.html';

export function page(body: string | Uint8Array, type = 'text/html; charset=utf-8', url = URL_OF_PAGE) {
  return new Response({ url }, { body, headers: { 'content-type': type } });
}

export const escapeHtml = (text: string) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
