import type { Kind } from './main/hints.ts';
import type { Declared } from './metadata.ts';
import type { Box } from './main/survey.ts';

const FORUM_URL =
  /\b(?:forums?|foro|community|discuss(?:ions?)?|threads?|topic|viewtopic|showthread|questions|comments)\b/i;
const FORUM_SOFTWARE = /discourse|phpbb|vbulletin|xenforo|mybb|nodebb|flarum|vanilla|discuz/i;

function isInPost(headline: Box | undefined): boolean {
  for (let box = headline; box; box = box.parent) {
    const { class: names = '', itemtype = '' } = box.node.attributes;
    if (/(?:^|\s)(?:type-post|post|h-entry)(?:$|\s)/.test(names) || /Article|Posting/.test(itemtype)) return true;
  }
  return false;
}

export function kindOf(declared: Declared, url: string, headline: Box | undefined): Kind {
  const types = [...declared.types].join(' ');
  const [openGraph = ''] = declared.meta('og:type');
  if (/DiscussionForumPosting|QAPage/.test(types) || FORUM_SOFTWARE.test(declared.meta('generator').join()))
    return 'discussion';
  if (/NewsArticle|BlogPosting/.test(types)) return 'article';
  // The words of a title in the URL say nothing of the site.
  const place = url.split('/').filter((part) => !/-.*-/.test(part) || part.includes('.php'));
  if (FORUM_URL.test(place.join('/'))) return 'discussion';
  if (/Article/.test(types)) return 'article';
  if (/\bProduct/.test(types) || /\/(?:products?|dp|itm|p)\/[^/]/.test(url) || /^product(?!\.group)/.test(openGraph))
    return 'product';
  if (openGraph === 'article' || isInPost(headline)) return 'article';
  return declared.meta('price product:price:amount og:price:amount').length > 0 ? 'product' : 'other';
}
