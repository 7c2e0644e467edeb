// A case is a chain of calls from a response, or the options of a link extractor.
const lines = (text) => text.trim().split('\n');
const each = (method, text) => lines(text).map((query) => [[method, query]]);

const CSS = String.raw`
title::text
h1::text, h2::text, h3::text
h1 ::text
h2 *::text
p::text
body > *::attr(class)
a::attr(href)
a[href^="http"]::attr(href)
a[href$=".html"]::text
a[href*="#"]::attr(href)
[class~=reference]::attr(title)
[lang|=en]::attr(lang)
[id]::attr(id)
DIV > P > CODE::text
link[rel=stylesheet]::attr(href)
meta[name]::attr(content)
img::attr(src), img::attr(alt)
div.section p code::text
.navheader td a::attr(accesskey)
#page-content h1::text
dl > dt + dd > p:first-child::text
h2 ~ p::text
h3 + *::attr(class)
ul li:first-child > a::text
ul li:last-child a::attr(href)
li:only-child ::text
tr:nth-child(2n+1) > td:nth-child(2) ::text
tr:nth-last-child(-n+2) th::text
p:nth-of-type(2)::text
p:nth-last-of-type(odd)::text
dd:first-of-type > p:last-of-type::text
pre:only-of-type::attr(class)
a:not([href])::attr(id)
div:not(.section):not(.highlight) > pre::text
span:empty::attr(id)
:root::attr(lang)
td:has(> code)::text
p:contains("the server") > a::text
:is(h1, h2, h3)::attr(class)
input[type=text]::attr(name)
table tbody tr td::text
table > tr > th ::text
script::text
style::text
code
pre
title
meta
input`;

const XPATH = String.raw`
//text()
//comment()
//@*
count(//*)
count(//node())
/html/head/title/text()
head/title/text()
//div[@class="body"]//a/@href
//a[starts-with(@href, "http")]/@href
//a[contains(., "index")]/@href
//p[contains(.//text(), "The")]/text()[1]
//p[contains(text(), "the")]/text()[last()]
//li[1]/a/text()
(//li)[1]//text()
//li[last()]/a/@href
(//a)[last() - 1]/@href
//li[position() < 3]/a/text()
//tr[position() mod 2 = 0]/td[1]//text()
//tr[td][2]/td[last()]//text()
//p[2][code]/code[1]/text()
//p[code][2]/code[1]/text()
//dt/following-sibling::dd[1]/p[1]/text()
//dd/preceding-sibling::dt[1]/@id
//h2/following-sibling::*/@class
//pre/preceding-sibling::p/text()
//h2/following::p[1]/text()
(//h2)[2]/preceding::a/@href
(//pre)[1]/following::code/text()
//pre/preceding::h2[1]//text()
(//a/@href)[3]/preceding::*[1]/@class
//code/ancestor::div/@class
//code/ancestor::*[2]/@class
//em/ancestor-or-self::*[@id][1]/@id
//code/../@class
//code/parent::a/@href
//*[self::h1 or self::h2]/descendant::text()
//div/descendant::a[1]/@href
//h1/descendant-or-self::*/@class
//h1//text() | //title/text() | //h2/@id
(//h2 | //h3)[position() > 1]/text()
//li[not(following-sibling::li)]/a/text()
//div[not(@class) and not(@id)]/@role
//ul[count(li) > 3]/li[3]//text()
//a[@href = //link/@href]/text()
//a[@class != "reference internal"]/@class
//*[@colspan > 1]/@colspan
//th[@colspan >= //th/@colspan]/@align
//a[. = ""]/@id
//a[string-length(text()) > 25]/text()
//p[normalize-space()]/@class
//text()[normalize-space() = "Next"]/../@href
//*[name() = "kbd" or local-name() = "var"]/text()
//a[translate(., "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz") = "home"]/@href
//a[substring(@href, string-length(@href) - 4) = ".html"]/@href
//*[has-class("reference", "external")]/@href
//a[re:test(@href, "^[a-z_-]+\.html$")]/@href
//p[re:test(., "^NOTE|deprecated", "i")]/text()
set:difference(//p//code, //a//code)/text()
id("footer searchbox")/@id
string(//h1)
string(/)
normalize-space(//body)
concat(//title, " | ", count(//a), " | ", boolean(//table))
substring-before(//title, " ")
substring-after(//title, " ")
substring(//title, 2.5, 7.5)
re:replace(//title, "([a-z])([a-z]+)", "g", "\2\1")
string-length(//title)
name(//body/*[last()])
boolean(//pre)
count(//a) > count(//p)
sum(//@colspan)
floor(count(//a) div 3) + ceiling(count(//p) div 4) * -2
round(count(//code) div 7)
count(//li) div 8
//h2[1]/node()[not(self::a)][self::text()]`;

const CHAINS = [
  [
    ['css', 'li'],
    ['css', 'a::attr(href)'],
  ],
  [
    ['css', 'div'],
    ['css', 'div > h2 ::text'],
  ],
  [
    ['css', 'a'],
    ['css', 'a::text'],
  ],
  [
    ['css', 'h2'],
    ['css', '::text'],
  ],
  [
    ['css', 'table'],
    ['css', '::attr(class)'],
  ],
  [
    ['css', 'ul'],
    ['css', ':scope > li > a::text'],
  ],
  [
    ['css', 'dt'],
    ['xpath', 'normalize-space()'],
  ],
  [
    ['css', 'tr'],
    ['xpath', './td[2]//text()'],
  ],
  [
    ['css', 'h1'],
    ['xpath', '//title/text()'],
  ],
  [
    ['xpath', '//p'],
    ['xpath', 'count(.//code)'],
  ],
  [
    ['xpath', '//dl'],
    ['css', 'dt code::text'],
  ],
  [['xpath', '//a[@class = $name]/@href', { name: 'xref' }]],
  [['xpath', '//ul/li[$n]//text()', { n: 2 }]],
  [
    ['css', 'title::text'],
    ['re', '[0-9]+'],
  ],
  [
    ['css', 'a::attr(href)'],
    ['re', String.raw`([a-z]+)\.html(#.*)?`],
  ],
];

const XML = String.raw`
count(//title)
//x:title/text()
//x:div[@class="navheader"]//x:a/@href
count(//x:*)
count(//s:g/s:path)
//s:text//text()
//s:svg/@*
//@viewBox
//*[local-name() = "title"]/text()
namespace-uri(/*)
name(/*/*[last()])
//comment()
//@*
//text()
//x:code[node()]`;

export const NAMESPACES = {
  x: 'http://www.w3.org/1999/xhtml',
  s: 'http://www.w3.org/2000/svg',
};

export const QUERIES = {
  html: [...each('css', CSS), ...each('xpath', XPATH), ...CHAINS],
  // Removing namespaces changes the document, so it comes last.
  xml: [
    ...each('xpath', XML),
    [['removeNamespaces'], ['xpath', '//title/text() | //g/@id']],
    [['css', 'div > p code::text']],
  ],
};

export const EXTRACTORS = [
  {},
  { unique: false },
  { allow: 'sql-|/library/|/mod/' },
  { allow: ['a', 'e'], deny: ['index', String.raw`\?`] },
  { allowDomains: 'manual.example' },
  { allowDomains: ['python.org', 'apache.org', 'postgresql.org'], denyDomains: 'bugs.python.org' },
  { denyExtensions: ['html'] },
  { restrictCss: ['.navheader', '.sphinxsidebar', '#quickview'] },
  { restrictXpaths: '//p', restrictCss: 'table' },
  { restrictText: '^[A-Z]', unique: false },
  { tags: ['img', 'script', 'link'], attrs: ['src', 'href'], denyExtensions: [] },
  { canonicalize: true },
];
