from urllib.parse import urldefrag, urlsplit

import scrapy


class Manual(scrapy.Spider):
    name = "manual"
    custom_settings = {
        "CONCURRENT_REQUESTS": 32,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 32,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "ROBOTSTXT_OBEY": False,
        "LOG_LEVEL": "ERROR",
    }
    work = "titles"

    async def start(self):
        self.origin = "{0.scheme}://{0.netloc}/".format(urlsplit(self.url))
        yield scrapy.Request(self.url)

    def parse(self, response):
        item = {"url": response.url, "title": response.css("title::text").get("")}
        if self.work == "fields":
            item["heading"] = response.xpath("string((//h1 | //h2)[1])").get("")
            item["summary"] = response.xpath("string((//p)[1])").get("")
            item["anchors"] = response.xpath("//h2/@id | //h3/@id").getall()
            item["styles"] = response.css("link[rel=stylesheet]::attr(href)").getall()
            item["examples"] = len(response.css("pre"))
        yield item
        # Repeated hrefs are dropped before they are resolved, which is much faster than a LinkExtractor.
        for href in {href.partition("#")[0] for href in response.css("a::attr(href)").getall()}:
            if href.endswith(".html"):
                url = urldefrag(response.urljoin(href)).url
                if url.startswith(self.origin):
                    yield scrapy.Request(url)
