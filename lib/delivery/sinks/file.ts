import { createReadStream } from 'node:fs';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { UsageError } from '../../base/errors.ts';
import { RecordRow } from '../../model/document.ts';
import { writeFile } from '../../results/export/file.ts';
import { isRemote, parseOutput } from '../../results/export/output.ts';
import { withRecordColumns } from '../../results/tables/records.ts';
import type { Fields } from '../../results/tables/values.ts';
import type { Table } from '../../results/tables/tables.ts';
import type { Worker } from '../../worker/worker.ts';
import { changesOf } from '../feed/feed.ts';
import type { Sink } from './sink.ts';

export function fileSink({ ports, privateHosts }: Worker, path: string): Sink {
  const output = parseOutput(path, true);
  const isInS3 = isRemote(output.path);
  if (!isInS3 && privateHosts !== 'seeded') throw new UsageError('A stack has no disk to keep it on. Use s3://.');
  return {
    place: isInS3 ? path : resolve(path),
    async send(sending) {
      const { spider, run, tables } = sending;
      const { store } = ports;
      const steps = await sending.stepsFrom();
      async function* rows({ name }: Table): AsyncGenerator<Fields[]> {
        for (const step of steps.filter(({ table }) => table.name === name))
          yield changesOf(step.table, await step.read()).map(({ row }) => row as Fields);
      }
      const crawl = { id: run.crawl, startedAt: ports.clock.now() };
      const all = { store, crawl, tables, rows, title: `Current rows of ${spider}` };
      const [first] = tables;
      const isListing = first && run.sites && Object.values(run.sites).every((mode) => mode === RecordRow.table);
      const results = isListing
        ? await withRecordColumns({ ...all, tables: [{ ...first, name: RecordRow.table }], rows: () => rows(first) })
        : all;
      const write = (file: string) => writeFile({ ...output, path: file, owner: spider }, results);
      if (!isInS3) return write(output.path).then(() => 'done');
      const folder = await mkdtemp(join(tmpdir(), 'dragline-'));
      try {
        await write(join(folder, 'rows'));
        await ports.outlets!.putObject(output.path, createReadStream(join(folder, 'rows')));
        return 'done';
      } finally {
        await rm(folder, { recursive: true, force: true });
      }
    },
  };
}
