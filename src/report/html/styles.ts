export const STYLES = `
:root {
  color-scheme: light dark;
  --page: #f5f6f8; --card: #fff; --sunk: #f3f4f7; --line: #d8dce3; --text: #1b2028; --soft: #596272;
  --good: #17753a; --change: #935f00; --bad: #c4202f; --wait: #1461c9; --undo: #7a43cf;
  --good-fill: #7cc596; --change-fill: #e9a820; --bad-fill: #dc3545; --wait-fill: #6ba6f5; --undo-fill: #a67ceb;
  --idle-fill: #aab1bd;
}
@media (prefers-color-scheme: dark) {
  :root {
    --page: #0f1217; --card: #181c23; --sunk: #11151b; --line: #303743; --text: #e3e7ee; --soft: #9aa4b4;
    --good: #5fcf85; --change: #eab54a; --bad: #ff7f87; --wait: #7db4ff; --undo: #c1a0ff;
    --good-fill: #2f7a4b; --change-fill: #d49a25; --bad-fill: #f2505e; --wait-fill: #3c78cf; --undo-fill: #8f66d9;
    --idle-fill: #5c6575;
  }
}
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--text); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1180px; margin: 0 auto; padding: 28px 20px 60px; display: grid; gap: 16px; overflow-wrap: anywhere; }
main > *, .pair > * { min-width: 0; }
h1 { margin: 0; font-size: 27px; }
h2 { margin: 0 0 10px; font-size: 17px; }
h3 { margin: 0 0 6px; font-size: 15px; }
p, ul, ol { margin: 4px 0; }
ul, ol { padding-left: 20px; }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 16px 18px; }
section.bad, section.change { border-left: 4px solid var(--fill); }
section.bad > h2, section.change > h2 { color: var(--tone); }
article + article, .task + .task { border-top: 1px solid var(--line); margin-top: 10px; padding-top: 10px; }
code, pre { font: 13px/1.45 ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace; }
pre { margin: 4px 0; padding: 8px 10px; background: var(--sunk); border-radius: 6px; white-space: pre-wrap; }
pre span { display: block; min-height: 1.45em; }
pre .good, pre .bad { color: var(--tone); background: color-mix(in srgb, var(--fill) 14%, transparent); }
pre .wait { color: var(--tone); }
summary { cursor: pointer; }
.entry summary { color: var(--soft); font-size: 13px; }
table { width: 100%; border-collapse: collapse; }
th, td { padding: 4px 14px 4px 0; text-align: left; vertical-align: top; }
th { color: var(--soft); font-size: 13px; font-weight: 500; white-space: nowrap; }
td { border-top: 1px solid var(--line); }
td .tight { display: inline-block; max-width: 36vw; overflow: hidden; text-overflow: ellipsis; vertical-align: top; }
.tight { white-space: nowrap; font-variant-numeric: tabular-nums; }
dl { display: grid; grid-template-columns: 84px minmax(0, 1fr); gap: 2px 10px; margin: 0; align-items: baseline; }
dt { color: var(--soft); font-size: 13px; }
dd { margin: 0; }
.good { --tone: var(--good); --fill: var(--good-fill); }
.change { --tone: var(--change); --fill: var(--change-fill); }
.bad { --tone: var(--bad); --fill: var(--bad-fill); }
.wait { --tone: var(--wait); --fill: var(--wait-fill); }
.undo { --tone: var(--undo); --fill: var(--undo-fill); }
.idle { --tone: var(--soft); --fill: var(--idle-fill); }
.soft { color: var(--soft); font-weight: 400; }
.badge {
  padding: 1px 9px; border-radius: 99px; font-size: 12px; font-weight: 600; white-space: nowrap; color: var(--tone);
  background: color-mix(in srgb, var(--fill) 15%, transparent);
}
h1 .badge { font-size: 15px; padding: 3px 12px; vertical-align: 4px; margin-left: 6px; }
.figures { display: flex; flex-wrap: wrap; gap: 8px 40px; margin-top: 12px; color: var(--soft); font-size: 13px; }
.figures b { display: block; color: var(--text); font-size: 21px; line-height: 1.2; }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); gap: 16px; }
.stack { display: grid; gap: 16px; align-content: start; }
.finding { margin-top: 10px; padding: 10px 12px; border: 1px solid var(--line); border-radius: 6px; }
.chain { list-style: none; padding: 0; }
.chain li + li::before { content: "→ "; color: var(--soft); }
.entry { display: grid; grid-template-columns: 92px minmax(0, 1fr); margin-top: 6px; }
.entry p { margin: 0; font-size: 13px; }
.hosts { color: var(--wait); }
.graph { overflow-x: auto; }
.graph svg { display: block; margin: 0 auto; }
.graph path { fill: none; stroke: var(--idle-fill); stroke-width: 1.3; }
.graph path.critical { stroke: var(--text); stroke-width: 2.4; }
.graph rect { fill: color-mix(in srgb, var(--fill) 14%, var(--card)); stroke: var(--fill); }
.graph .critical rect { stroke-width: 2.4; }
.graph text { fill: var(--text); font-size: 13px; font-weight: 600; text-anchor: middle; }
.graph text + text { fill: var(--soft); font-size: 11px; font-weight: 400; }
.lanes { display: grid; grid-template-columns: fit-content(28%) minmax(0, 1fr); gap: 3px 12px; align-items: center; }
.lanes > span { font-size: 12px; line-height: 15px; white-space: nowrap; overflow: hidden; text-overflow: ellipsis; }
.lanes > span.bad { color: var(--tone); font-weight: 600; }
.lanes > span.critical { font-weight: 700; }
.lanes h3 { margin: 10px 0 0; align-self: end; }
.lanes svg { display: block; width: 100%; background: var(--sunk); }
.lanes svg.axis { background: none; align-self: end; overflow: visible; }
.lanes rect { fill: var(--fill); }
.lanes rect:hover { fill: var(--text); }
.lanes line { stroke: var(--line); }
.lanes line.sitting { stroke: var(--text); stroke-dasharray: 3 2; }
.lanes text { fill: var(--soft); font-size: 11px; }
.legend { display: flex; flex-wrap: wrap; gap: 2px 16px; font-size: 12px; color: var(--soft); }
.legend span::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px; background: var(--fill); }
`;
