const OFFICE = 'application/vnd.openxmlformats-officedocument';
const OPEN_DOCUMENT = 'application/vnd.oasis.opendocument';

/** The media types of the files that crawls collect. Any other extension is known by name alone. */
const BY_EXTENSION = new Map(
  Object.entries({
    pdf: 'application/pdf',
    doc: 'application/msword',
    xls: 'application/vnd.ms-excel',
    ppt: 'application/vnd.ms-powerpoint',
    docx: `${OFFICE}.wordprocessingml.document`,
    xlsx: `${OFFICE}.spreadsheetml.sheet`,
    pptx: `${OFFICE}.presentationml.presentation`,
    odt: `${OPEN_DOCUMENT}.text`,
    ods: `${OPEN_DOCUMENT}.spreadsheet`,
    odp: `${OPEN_DOCUMENT}.presentation`,
    epub: 'application/epub+zip',
    rtf: 'application/rtf',
    zip: 'application/zip',
    gz: 'application/gzip',
    csv: 'text/csv',
    txt: 'text/plain',
    html: 'text/html',
    htm: 'text/html',
    json: 'application/json',
    xml: 'application/xml',
    png: 'image/png',
    jpg: 'image/jpeg',
    jpeg: 'image/jpeg',
    gif: 'image/gif',
    webp: 'image/webp',
    avif: 'image/avif',
    bmp: 'image/bmp',
    ico: 'image/vnd.microsoft.icon',
    heic: 'image/heic',
    svg: 'image/svg+xml',
    tiff: 'image/tiff',
    tif: 'image/tiff',
    mp3: 'audio/mpeg',
    mp4: 'video/mp4',
  }),
);

const OTHER_NAMES = new Map([
  ['text/xml', 'application/xml'],
  ['image/jpg', 'image/jpeg'],
  ['image/x-icon', 'image/vnd.microsoft.icon'],
  ['application/x-zip-compressed', 'application/zip'],
  ['application/x-gzip', 'application/gzip'],
]);

export function typeOfExtension(extension: string): string | undefined {
  return BY_EXTENSION.get(extension);
}

export function extensionOfType(type: string): string | undefined {
  return [...BY_EXTENSION].find(([, known]) => known === type)?.[0];
}

/** An entry of `types` in its one spelling: `.PDF` and `*.pdf` are `application/pdf`, and an unknown `dwg` is `dwg`. */
export function normalType(given: string): string {
  const type = given
    .trim()
    .toLowerCase()
    .replace(/^\*?\./, '');
  return typeOfExtension(type) ?? OTHER_NAMES.get(type) ?? type;
}

/** Whether a media type or an extension is one of those wanted. */
export function isOfType(kind: string, wanted: readonly string[]): boolean {
  const normal = normalType(kind);
  return wanted
    .map(normalType)
    .some((type) => type === normal || (type.endsWith('/*') && normal.startsWith(type.slice(0, -1))));
}
