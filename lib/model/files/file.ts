import { z } from 'zod';

/** Every file's path starts with it. */
export const FILES_PREFIX = 'files/';
/** The bytes that paths had before their latest, each named by its checksum. */
export const VERSIONS_PREFIX = `${FILES_PREFIX}.versions/`;

/** A file in the store, as a callback sees it and the table `files` lists it. */
export interface StoredFile {
  /** The URL that was asked for, before any redirect; for a callback's own bytes, its page's. */
  readonly url: string;
  /** Relative to `.dragline/`, or to the stack's folder in its bucket. */
  readonly path: string;
  /** In hex. */
  readonly sha256: string;
  readonly bytes: number;
  /** The media type, with no parameters: what the bytes show, or else what the server said. */
  readonly contentType?: string;
  /** The name that the server gave it, or else the last part of its URL. It is not safe to use as a path. */
  readonly filename?: string;
  /** In pixels, if it is an image. */
  readonly width?: number;
  readonly height?: number;
}

/** What a download must be like to be stored. */
export interface FileRules {
  /** Extensions or media types, as in `['pdf', 'text/csv', 'image/*']`. Defaults to any. */
  readonly types?: readonly string[];
  readonly minBytes?: number;
  /** In place of `FILES_MAXSIZE`. */
  readonly maxBytes?: number;
  /** The least size of an image in pixels, in place of `IMAGES_MIN_WIDTH` and `IMAGES_MIN_HEIGHT`. */
  readonly minWidth?: number;
  readonly minHeight?: number;
}

/** What a file's request carries through its redirects. */
export interface WantedFile extends FileRules {
  readonly url: string;
  /** The fingerprint of the first request. */
  readonly source: string;
}

const size = z.int().min(0).optional();

export const wantedFileSchema = z.strictObject({
  url: z.string(),
  source: z.string(),
  types: z.array(z.string().min(1)).min(1).optional(),
  minBytes: size,
  maxBytes: size,
  minWidth: size,
  minHeight: size,
} satisfies Record<keyof WantedFile, z.ZodType>);
