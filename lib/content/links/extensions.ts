/** Extensions of files that are not pages. The list is Scrapy's. */
export const IGNORED_EXTENSIONS: readonly string[] = [
  '7z 7zip bz2 rar tar tar.gz xz zip',
  'ai bmp cdr drw dxf eps gif ico jpeg jpg mng pct png ps psp pst svg tif tiff webp',
  'aac aiff au mid mp3 ogg ra wav wma',
  '3gp asf asx avi flv m4a m4v mov mp4 mpg qt rm swf webm wmv',
  'doc docb docm docx dotm dotx odg odp ods odt potm potx pps ppt pptm pptx xls xlsm xlsx xltm xltx',
  'apk bat bin cpl css dmg exe hta iso jar js msi msp pdf py rb rss sh',
].flatMap((kind) => kind.split(' '));

/** Tests whether the path of an absolute URL with no fragment ends in one of the extensions, in any case. */
export function hasExtension(extensions: readonly string[]): (url: string) => boolean {
  const endings = new Set(extensions.map((extension) => extension.toLowerCase().replace(/^\.?/, '.')));
  const longest = Math.max(0, ...Array.from(endings, (ending) => ending.length));
  return (url) => {
    const query = url.indexOf('?');
    const path = query < 0 ? url : url.slice(0, query);
    // `;jsessionid=1` is no part of a file's name.
    const parameters = path.indexOf(';', path.lastIndexOf('/'));
    const end = parameters < 0 ? path.length : parameters;
    for (let dot = path.indexOf('.', end - longest); dot >= 0 && dot < end; dot = path.indexOf('.', dot + 1)) {
      if (endings.has(path.slice(dot, end).toLowerCase())) return true;
    }
    return false;
  };
}

/** Where sites name a page after its subject, whatever that is: `/tags/node.js`, `/wiki/File:Map.png`, `/blob/main/a.py`. */
const NAMED_AFTER_SUBJECT =
  /^\w+:\/\/[^?]*?\/(?:(?:wiki|tags?|tagged|topics?|categor(?:y|ies)|package|domains?|whois|search)\/[^/?]*(?:\?|$)|blob\/|[a-z]+(?::|%3A)[^/?]*(?:\?|$))/i;

/** Like `hasExtension`, but not for a URL that has the shape of a page about something of that name. */
export function looksLikeFile(extensions: readonly string[]): (url: string) => boolean {
  const hasOne = hasExtension(extensions);
  return (url) => hasOne(url) && !NAMED_AFTER_SUBJECT.test(url);
}

/** Endings of source files, domain names and plain words too. Only the server can say what such a URL is. */
const DOUBTFUL = 'ai au bat bin cdr cpl css hta jar js mid mng msp pct ps psp pst py qt ra rb rm rss sh'.split(' ');

/** The extensions that are hardly ever anything but a file's. */
export const SURE_EXTENSIONS = IGNORED_EXTENSIONS.filter((extension) => !DOUBTFUL.includes(extension));
