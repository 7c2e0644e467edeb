import { z } from 'zod';
import { isHttp, withoutFragment } from '../../content/links/resolver.ts';
import { extensionOf, nameInUrl } from '../../model/files/paths.ts';
import { extensionOfType, isOfType, typeOfExtension } from '../../model/files/types.ts';
import { IgnoreRequest } from '../../model/request/errors.ts';
import type { Request } from '../../model/request/request.ts';
import { mediaTypeOf } from '../../model/web/media-type.ts';
import { markupOf } from '../../model/web/sniff.ts';
import type { SpiderContext } from '../context.ts';
import type { DownloaderMiddleware, SpiderMiddleware } from '../middleware.ts';
import { Response } from '../response/response.ts';
import { isSitemapRequest } from '../sitemap.ts';

// What `--download` adds to the spider `site`.

type Context = Pick<SpiderContext, 'args' | 'download'>;

/** Extensions or media types, as in `pdf,xlsx`. */
export const downloadArg = z
  .string()
  .transform((text) => text.split(/[\s,;]+/).filter(Boolean))
  .refine(
    (types) => types.length > 0 && types.every((type) => /^(?:\*?\.)?\w+$|^\w+\/(?:\*|[\w.+-]+)$/.test(type)),
    'Expected extensions or media types, as in pdf,xlsx',
  )
  .optional();

const SOURCES =
  'a::attr(href), area::attr(href), object::attr(data), img::attr(src), embed::attr(src), iframe::attr(src), source::attr(src), audio::attr(src), video::attr(src)';

const typesOf = ({ args }: Pick<Context, 'args'>): string[] | undefined => args.download as string[] | undefined;

function isNamedAs(name: string, types: readonly string[]): boolean {
  const extension = extensionOf(name);
  return extension !== '' && isOfType(typeOfExtension(extension) ?? extension, types);
}

/** Whether a link is to be stored, going by its name. */
export function isCollected(context: Pick<Context, 'args'>, url: string): boolean {
  const types = typesOf(context);
  return types !== undefined && isHttp(url) && isNamedAs(nameInUrl(url), types);
}

/** Downloads the files that a page or a sitemap names, wherever they are, in place of asking for them as pages. */
export const collectLinkedFiles: SpiderMiddleware = (response, next, context) => {
  const types = typesOf(context);
  if (!types) return next(response);
  return next(response).then((output) => {
    const urlOf = (value: unknown): string => (value as Partial<Request> | undefined)?.url ?? '';
    const isPage = markupOf(response.headers['content-type'], response.body) === 'html';
    const links = isPage
      ? response
          .css(SOURCES)
          .getAll()
          .map((href) => withoutFragment(response.urljoin(href)))
      : [];
    const isFile = (value: unknown): boolean =>
      isCollected(context, urlOf(value)) && !isSitemapRequest(value as Request);
    const urls = new Set([...links.filter((url) => isCollected(context, url)), ...output.filter(isFile).map(urlOf)]);
    return [
      ...output.filter((value) => !isFile(value)),
      ...Array.from(urls, (url) => context.download(url, { types })),
    ];
  });
};

class IsFile extends IgnoreRequest {
  extension = '';
}

/** Throws if what was asked for as a page is a file to collect, as behind `/download?id=3`. `collectUnnamedFiles` catches that. */
export function leaveIfFile(context: Pick<Context, 'args'>, request: Request, headers: Response['headers']): void {
  const types = typesOf(context);
  if (!types || request.file || isSitemapRequest(request)) return;
  const name = headers['content-disposition']?.replace(/["';\s]+$/, '') ?? '';
  const { essence } = mediaTypeOf(headers['content-type']);
  if (essence === 'text/html') return;
  if (isOfType(essence, types) || isNamedAs(name, types) || isCollected(context, request.url))
    throw Object.assign(new IsFile(), { extension: extensionOf(name) || (extensionOfType(essence) ?? '') });
}

export const collectUnnamedFiles: DownloaderMiddleware = async (request, next, context) => {
  try {
    const result = await next(request);
    if (result instanceof Response && result.status === 200) leaveIfFile(context, request, result.headers);
    return result;
  } catch (error) {
    if (!(error instanceof IsFile)) throw error;
    const file = context.download(request.url, { types: typesOf(context) });
    return error.extension && !extensionOf(file.path) ? { ...file, path: `${file.path}.${error.extension}` } : file;
  }
};
