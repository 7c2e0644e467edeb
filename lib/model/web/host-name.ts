/** What limits are counted by: the name, with its port unless that is the scheme's own. */
export function hostOf({ host }: URL): string {
  return host.replace(/\.(?=:|$)/, '');
}

/** The host in what a user typed, which may be a whole URL. */
export function parseHost(text: string): string | undefined {
  const url = URL.parse(text.includes('://') ? text.trim() : `http://${text.trim()}`);
  return url?.host && !url.host.includes('*') ? hostOf(url).replace(/:(80|443)$/, '') : undefined;
}

/** The names under which a limit for this host may have been set, the most exact first. */
export function namesOf(host: string): string[] {
  const name = host.replace(/:\d+$/, '');
  return name === host ? [host] : [host, name];
}
