/** What `start_urls`, `startUrls`, `START_URLS` and `Start URLs` have in common. */
export function spelling(name: string): string {
  return name.replace(/[\s_-]/g, '').toLowerCase();
}
