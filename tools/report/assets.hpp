#pragma once

// The report's style sheet and script. Neither ever holds a name from the recording.

namespace gputape::report {

constexpr const char* kStyle = R"css(
:root{color-scheme:light dark;--page:#f5f6f8;--card:#fff;--ink:#1b2230;--soft:#5d6778;--rule:#e2e5eb;--well:#eef0f4}
@media(prefers-color-scheme:dark){:root{--page:#12151b;--card:#1b2029;--ink:#e6e9ef;--soft:#98a2b3;--rule:#2c3340;--well:#252b36}}
*{box-sizing:border-box}
body{margin:0 auto;max-width:1120px;padding:24px;background:var(--page);color:var(--ink);font:14px/1.45 system-ui,sans-serif}
h1{margin:0;font-size:22px;overflow-wrap:anywhere}h2{margin:0 0 10px;font-size:15px}p{margin:4px 0}
.soft,.legend,th{color:var(--soft)}
section,.tiles div{background:var(--card);border:1px solid var(--rule);border-radius:8px;padding:14px 18px}
section{margin-top:12px;overflow-x:auto}
.tiles{display:flex;flex-wrap:wrap;gap:12px;margin-top:14px}.tiles div{flex:1 1 140px;color:var(--soft)}
.tiles b{display:block;font-size:22px;color:var(--ink)}
.finding{display:grid;grid-template-columns:84px 1fr;gap:12px;padding:8px 0;border-top:1px solid var(--rule);overflow-wrap:anywhere}
.finding>b{color:#d9542b;font-size:16px}
code{font:12px ui-monospace,monospace;background:var(--well);padding:2px 6px;border-radius:4px;user-select:all}
svg{width:100%;display:block}text{fill:var(--soft);font-size:12px;pointer-events:none}
.grid{stroke:var(--rule)}.line{fill:none;stroke:currentColor;stroke-width:1.5}.well{fill:var(--well)}
circle{fill:currentColor;stroke:transparent;stroke-width:8;cursor:pointer}circle:hover{stroke:currentColor;stroke-width:4}
.legend span{margin-right:16px;white-space:nowrap;font-size:12px}
.legend i{display:inline-block;width:10px;height:10px;margin-right:5px;border-radius:2px;background:currentColor}
.c0,.p0{color:#2f6fde}.c1,.p1{color:#d9542b}.c2,.p2{color:#149174}.c3{color:#8a55d7}.c4{color:#b8860b}.c5{color:#d1478e}
.c6{color:#1a9cb7}.c7{color:#7d8798}.p3{color:#c3c9d4}.p4{color:#98a2b3}.p5{color:#e8c468}
.p0,.p1,.p2,.p3,.p4,.p5{fill:currentColor}.on0 text,.on1 text,.on2 text{fill:#fff}.on3 text,.on4 text,.on5 text{fill:#1b2230}
.scroll{max-height:420px;overflow:auto}table{width:100%;border-collapse:collapse;font-variant-numeric:tabular-nums}
th,td{padding:4px 10px;text-align:right;white-space:nowrap;border-bottom:1px solid var(--rule)}
th{position:sticky;top:0;background:var(--card)}th button{all:unset;cursor:pointer}th button:focus-visible{outline:1px solid}
th[aria-sort=descending] button:after{content:" ↓"}th[aria-sort=ascending] button:after{content:" ↑"}
th:last-child,td:last-child{text-align:left;width:100%;white-space:normal;overflow-wrap:anywhere}
)css";

constexpr const char* kScript = R"js(
for (const head of document.querySelectorAll("th")) head.addEventListener("click", () => {
  const body = head.closest("table").tBodies[0];
  const down = head.getAttribute("aria-sort") !== "descending";
  for (const other of head.parentNode.cells) other.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", down ? "descending" : "ascending");
  const order = (a, b) => "v" in a.dataset ? a.dataset.v - b.dataset.v
    : a.textContent.localeCompare(b.textContent, undefined, {numeric: true});
  body.append(...[...body.rows].sort(
    (a, b) => (down ? -1 : 1) * order(a.cells[head.cellIndex], b.cells[head.cellIndex])));
});
const command = document.getElementById("command");
for (const dot of document.querySelectorAll("circle")) dot.addEventListener("click", () => {
  const step = Number(dot.dataset.step);
  command.textContent =
    `${command.dataset.start} --steps ${Math.max(0, step - 1)}:${step + 2} -o step-${step}.json.gz`;
});
)js";

}  // namespace gputape::report
