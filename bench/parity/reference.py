"""Reads the work as JSON from stdin, and prints Scrapy's answers, a line a page."""

import json
import re
import sys
import time

from scrapy.http import HtmlResponse, XmlResponse
from scrapy.linkextractors import LinkExtractor


def snake(name):
    return re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), name)


def answer(selector, chain):
    for method, *args in chain:
        if method == "removeNamespaces":
            selector.remove_namespaces()
        elif method == "re":
            return selector.re(*args)
        else:
            selector = getattr(selector, method)(args[0], **(args[1] if args[1:] else {}))
    return selector.getall()


def links(response, options):
    options = {snake(name): value for name, value in options.items()}
    # A deliberate difference: the fragment is no part of a link's URL.
    found = LinkExtractor(**options, process_value=lambda url: url.split("#")[0]).extract_links(response)
    return [[link.url, link.text, link.nofollow] for link in found]


def respond(page):
    with open(page["file"], "rb") as file:
        return (XmlResponse if page["type"] == "xml" else HtmlResponse)(page["url"], body=file.read())


work = json.load(sys.stdin)
for page in work.get("pages", []):
    response = respond(page)
    if page["type"] == "xml":
        for prefix, uri in work["namespaces"].items():
            response.selector.register_namespace(prefix, uri)
    answers = [answer(response.selector, chain) for chain in work["queries"][page["type"]]]
    extracted = [links(response, options) for options in work["extractors"]] if page["type"] == "html" else []
    print(json.dumps({"answers": answers, "extracted": extracted}))

if "timed" in work:
    seconds = {"parse": 0, "query": 0, "matches": 0}
    for page in work["timed"]:
        response = respond(page)
        response.text
        start = time.process_time()
        selector = response.selector
        parsed = time.process_time()
        seconds["matches"] += len(selector.xpath(work["query"]).getall())
        seconds["parse"] += parsed - start
        seconds["query"] += time.process_time() - parsed
    print(json.dumps(seconds))
