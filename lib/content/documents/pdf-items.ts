import type * as Fs from 'node:fs';
import type * as Zlib from 'node:zlib';
import type * as Unpdf from 'unpdf';

/** Letters that were drawn together. Places are measured along and above their own baseline, however that is turned. */
export interface PdfItem {
  text: string;
  x: number;
  y: number;
  width: number;
  size: number;
  /** In degrees. */
  angle: number;
  isFixedWidth: boolean;
}

export interface PdfFile {
  readonly info: Readonly<Record<string, unknown>>;
  readonly pages: readonly (readonly PdfItem[])[];
}

interface Field {
  readonly fieldType?: string;
  readonly fieldValue?: string | string[] | null;
  readonly rect: [number, number, number, number];
  readonly options?: readonly { exportValue: string; displayValue: string }[];
  readonly [other: string]: unknown;
}

/** A job for the thread. */
export async function readPdf(load: NodeJS.Require, bytes: Uint8Array): Promise<PdfFile> {
  const kept = globalThis as { characterMaps?: Record<string, string> };
  // Fonts for Chinese, Japanese and Korean name a standard map, which the file does not hold.
  class BinaryDataFactory {
    fetch({ filename }: { filename: string }): Uint8Array {
      if (!filename.endsWith('.bcmap')) throw new Error('Text needs no fonts.');
      kept.characterMaps ??= JSON.parse(
        (load('node:zlib') as typeof Zlib)
          .brotliDecompressSync((load('node:fs') as typeof Fs).readFileSync(load.resolve('#cmaps')))
          .toString(),
      );
      return new Uint8Array(Buffer.from(kept.characterMaps![filename]!, 'latin1'));
    }
  }
  function answerIn(field: Field): string {
    const { fieldType, fieldValue, options } = field;
    if (!fieldType || field.hidden || field.password || field.pushButton) return '';
    if (fieldType === 'Btn') return fieldValue === (field.exportValue ?? field.buttonValue) ? '☑' : '☐';
    const shown = (value: string): string =>
      options?.find(({ exportValue }) => exportValue === value)?.displayValue ?? value;
    return [fieldValue ?? []].flat().map(shown).join(', ').trim();
  }
  const pdf = await (load('#unpdf') as typeof Unpdf).getDocumentProxy(bytes, {
    verbosity: 0,
    cMapPacked: true,
    BinaryDataFactory,
  });
  try {
    const info = (await pdf.getMetadata()).info as PdfFile['info'];
    const pages: PdfItem[][] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      const { items: drawn, styles } = await page.getTextContent();
      const items: PdfItem[] = [];
      for (const item of drawn) {
        if (!('str' in item) || item.str.trim() === '') continue;
        const [a, b, , , left, up] = item.transform as [number, number, number, number, number, number];
        const isVertical = item.dir === 'ttb';
        // A scan's lines are never quite level.
        const angle = (Math.round(Math.atan2(b, a) / (Math.PI / 12)) * 15 + (isVertical ? 270 : 360)) % 360;
        const [cos, sin] = [Math.cos((angle * Math.PI) / 180), Math.sin((angle * Math.PI) / 180)];
        const [width, size] = isVertical ? [item.height, item.width] : [item.width, item.height];
        const isFixedWidth = styles[item.fontName]?.fontFamily === 'monospace';
        items.push({
          text: item.str,
          x: left * cos + up * sin,
          y: up * cos - left * sin,
          width,
          size: size || 1,
          angle,
          isFixedWidth,
        });
      }
      for (const field of info.IsAcroFormPresent ? ((await page.getAnnotations()) as Field[]) : []) {
        const [text, [x, bottom, right, top]] = [answerIn(field), field.rect];
        const y = top - Math.min(top - bottom, 20) / 2 - 4;
        if (text)
          items.push({
            text,
            x: x + 2,
            y,
            width: Math.min(right - x - 4, text.length * 5),
            size: 10,
            angle: 0,
            isFixedWidth: false,
          });
      }
      pages.push(items);
      page.cleanup();
    }
    return { info, pages };
  } finally {
    await pdf.loadingTask.destroy();
  }
}
