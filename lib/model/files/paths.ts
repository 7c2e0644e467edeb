import { unescape } from 'node:querystring';
import { FILES_PREFIX, VERSIONS_PREFIX } from './file.ts';
import { typeOfExtension } from './types.ts';

/** Eighty bits: a billion files are unlikely to hold two with the same digits. */
const HASH_DIGITS = 20;
const MAX_STEM_LENGTH = 60;
const MAX_HOST_LENGTH = 100;
/** File systems take 255 bytes a name, and S3 takes 1,024 a key, a stack's folder included. */
const MAX_NAME_BYTES = 255;
const MAX_PATH_BYTES = 750;
const WINDOWS_DEVICE = /^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)/;
/** They name the program that sends a file, and say nothing of the file. */
const SCRIPT_EXTENSION = /^(?:php\d?|as[hp]x?|jsp|cgi|cfm|do|action)$/;

/** The last part of a URL's path, unescaped. */
export function nameInUrl(url: string): string {
  const path = URL.parse(url)?.pathname ?? '';
  return unescape(path.slice(path.lastIndexOf('/') + 1).split(';', 1)[0]!);
}

/** In lower case and without its dot, or '' if the name has none. */
export function extensionOf(name: string): string {
  const extension = /\.([a-z\d]{1,8})$/i.exec(name)?.[1]!.toLowerCase() ?? '';
  return SCRIPT_EXTENSION.test(extension) ? '' : extension;
}

/** The extension of a file that a URL's query names, as in `diario?n=diario.pdf`. */
export function extensionInQuery(url: string): string | undefined {
  return Array.from(URL.parse(url)?.searchParams ?? [], ([name, value]) => extensionOf(value || name)).find(
    (extension) => typeOfExtension(extension) && !extension.startsWith('htm'),
  );
}

/** A path whose hash tells it from all others, and whose other parts are only there for people to read. */
export function defaultPath(url: string, name: string, hash: string, otherwise = ''): string {
  const plain = (text: string, others: RegExp, length: number): string =>
    text
      .slice(0, 4 * length)
      .normalize('NFKD')
      .replace(/\p{M}/gu, '')
      .replace(others, '-')
      .slice(0, length)
      .replace(/^[.-]+|[.-]+$/g, '');
  const host = plain(URL.parse(url)?.hostname ?? '', /[^\w.]+/g, MAX_HOST_LENGTH);
  const stem = plain(name.replace(/\.[a-z\d]{1,8}$/i, ''), /\W+/g, MAX_STEM_LENGTH);
  const extension = extensionOf(name) || otherwise;
  const folder = !host || WINDOWS_DEVICE.test(host) ? `_${host}` : host;
  return `${FILES_PREFIX}${folder}/${stem && `${stem}-`}${hash.slice(0, HASH_DIGITS)}${extension && `.${extension}`}`;
}

/** Whether a path is the default one for this hash, which nothing with another hash can want. */
export const isDefaultPath = (path: string, hash: string): boolean => path.includes(hash.slice(0, HASH_DIGITS));

/** Why a path cannot name a file, if it cannot. */
export function pathProblem(path: string): string | undefined {
  const names = path.split('/');
  if (!path.startsWith(FILES_PREFIX)) return `it must start with ${FILES_PREFIX}`;
  if (/[\\\p{Cc}\p{Cs}]/u.test(path)) return 'it holds a backslash or a control character';
  if (names.some((name) => /^\.{0,2}$/.test(name))) return 'a part of it is empty, "." or ".."';
  if (Buffer.byteLength(path) > MAX_PATH_BYTES || names.some((name) => Buffer.byteLength(name) > MAX_NAME_BYTES))
    return `it is over ${MAX_PATH_BYTES} bytes long, or a part of it over ${MAX_NAME_BYTES}`;
  return undefined;
}

/** The path that a spider chose, under `files/`. It may hold scraped text, so one that could lead elsewhere is refused. */
export function chosenPath(given: string): string {
  const path = given.startsWith(FILES_PREFIX) ? given : FILES_PREFIX + given;
  const problem = path.startsWith(VERSIONS_PREFIX) ? 'that folder holds earlier versions' : pathProblem(path);
  if (problem) throw new TypeError(`${JSON.stringify(given.slice(0, 200))} cannot be a file's path: ${problem}.`);
  return path;
}
