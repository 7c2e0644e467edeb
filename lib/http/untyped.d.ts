declare module 'html-encoding-sniffer' {
  export default function sniff(bytes: Uint8Array, options: { defaultEncoding: string }): string;
}

declare module 'undici/lib/dispatcher/client.js' {
  export { Client as default } from 'undici';
}
