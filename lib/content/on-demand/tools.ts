// All that `#content` loads. The packed thread and the functions get these files apart from their own, so nothing here
// may rely on a class being the caller's: no `instanceof`, and none of Dragline's errors.
export { nextPage } from '../auto/next-page.ts';
export { product } from '../auto/product.ts';
export { readList } from '../auto/records.ts';
export { parseDate } from '../data/dates.ts';
export { parseNumber, parsePrice } from '../data/numbers.ts';
export { scriptData } from '../data/script-data.ts';
export { structuredData } from '../data/structured.ts';
export { tableRows } from '../data/table-rows.ts';
export { extractFile } from '../documents/read.ts';
export { extractHtml } from '../extract/html.ts';
export { learn, nearestTexts } from '../learn/learn.ts';
export { pagesGiving, repair } from '../learn/repair.ts';
export { localeOf } from '../learn/value.ts';
export { toChunks } from '../text/chunks.ts';
export { toMarkdown } from '../text/markdown.ts';
export { toText } from '../text/plain-text.ts';
