import type { Extracted } from '../../content/extract/content.ts';
import type { Document } from '../../content/links/document.ts';
import { contentTools } from '../../content/on-demand/load.ts';
import { jsonLdOf } from '../../content/select/json-ld.ts';
import { nodesOf } from '../../content/select/selection.ts';
import { RequestError } from '../../model/request/errors.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';
import { isPdf, markupOf } from '../../model/web/sniff.ts';

interface Download {
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Uint8Array;
}

/** The content of an HTML page, a PDF or plain text. Any other kind of file has none. */
export function extract({ headers, body }: Download, decode: () => Document): Extracted {
  const { extractHtml, extractPdf, extractText } = contentTools();
  const type = headers['content-type'];
  if (isPdf(type, body)) {
    const result = extractPdf(body);
    if ('reason' in result) throw new RequestError(result.reason, result.message);
    return result;
  }
  const { essence } = mediaTypeOf(type);
  if (markupOf(type, body) !== 'html' && (essence !== '' || body.subarray(0, 512).includes(0)))
    return extractText(/^text\/(?:plain|markdown)$/.test(essence) ? decode().text : '');
  const { root, url } = decode();
  return extractHtml({ root: nodesOf(root)[0]!, url, headers, jsonLd: jsonLdOf(root) });
}
