/** What a report adds to the style of an exported page. */
export const REPORT_STYLE = `
main { max-width: 1080px; margin: 0 auto; }
h3 { margin: 20px 0 4px; font-size: 13px; }
h2 + h3 { margin-top: 0; }
h2 small { margin-left: 8px; color: var(--dim); font-size: 13px; font-weight: 400; }
header { display: flex; flex-wrap: wrap; gap: 12px; align-items: flex-start; justify-content: space-between; }
header p { overflow-wrap: anywhere; }
footer.dim { margin-top: 20px; font-size: 12px; text-align: center; }
.done { background: #2f7fd6; } .skipped { background: #e2a63b; } .failed { background: #d6453d; }
.state { padding: 4px 14px; border-radius: 99px; background: #5d6878; color: #fff; font-weight: 600; }
.state::first-letter { text-transform: uppercase; }
.state.succeeded { background: #1f7f4e; } .state.failed { background: #c4362e; }
.problem { margin: 16px 0 0; padding: 10px 16px; border-left: 4px solid #d6453d; border-radius: 4px;
  background: #d6453d1c; overflow-wrap: anywhere; }
.tiles, .pair { display: grid; column-gap: 16px; }
.tiles { grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); margin-top: 4px; }
.tiles section { padding: 14px 18px; }
.tiles b { display: block; font-size: 24px; font-weight: 650; white-space: nowrap; }
.tiles p { margin: 0; font-size: 12px; }
.pair { grid-template-columns: repeat(auto-fit, minmax(min(400px, 100%), 1fr)); }
.scroll { overflow-x: auto; }
td.text { overflow-wrap: anywhere; }
td.text:first-child { min-width: 7em; }
td.number + td.text:last-child, th.number + th.text:last-child { padding-left: 8px; }
td .dim { margin: 0; font-size: 12px; }
td:has(.bar) { width: 38%; vertical-align: middle; }
del { color: var(--dim); } ins { text-decoration: none; }
.pair td:has(.bar), .trend td:has(.bar) { width: 24%; }
.bar { height: 8px; border-radius: 4px; background: var(--line); overflow: hidden; }
.bar i { display: block; min-width: 3px; height: 100%; }
.chart { display: grid; grid-template: 180px auto / auto minmax(0, 1fr); gap: 6px 10px; margin-top: 20px;
  color: var(--dim); font-size: 12px; }
.counts { display: flex; flex-direction: column; justify-content: space-between; text-align: right; line-height: 0; }
.bars { display: flex; border-bottom: 1px solid var(--dim);
  background: linear-gradient(var(--line) 1px, transparent 1px) 0 0 / 100% 50%; }
.bars div { display: flex; flex: 1; flex-direction: column-reverse; margin: 0 min(2px, 0.15%); }
.bars i { min-height: 2px; }
.times { display: flex; grid-column: 2; justify-content: space-between; }
.times span { display: flex; justify-content: center; width: 0; white-space: nowrap; }
.times span:last-child { justify-content: flex-end; }
.legend { display: flex; flex-wrap: wrap; gap: 4px 16px; margin-top: 10px; font-size: 12px; }
.legend span:first-child { margin-right: auto; }
.legend i { display: inline-block; width: 9px; height: 9px; margin-right: 6px; border-radius: 2px; }
@media print { body { padding: 0; background: none; print-color-adjust: exact; } section { break-inside: avoid; } }`;
