/** One line of the benchmark's report. */
export type Row = { work: string; measured: string; target: string; met: boolean };
