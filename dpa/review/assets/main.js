// Unpacks the data, and draws everything from the address.

const NONCE = document.currentScript.nonce;

// A table comes as columns, each with its distinct values and, if they repeat, every row's code.
function rowsOf(table) {
  const rows = Array.from({ length: table.rows }, () => ({}));
  for (const [name, [values, codes]] of Object.entries(table.columns)) {
    rows.forEach((row, place) => (row[name] = values[codes ? codes[place] : place]));
  }
  return rows;
}

report.videos = rowsOf(report.videos);
report.events = rowsOf(report.events);
report.events.forEach((event, place) => Object.assign(event, { number: place + 1, video: report.videos[event.video] }));

const allLanes = [report.dated, report.undated].flatMap((layout) => layout?.lanes ?? []);
const address = new Address(render);
const [marks, list, viewer] = [new Marks(), new EventList(), new Viewer()];
const dated = report.dated && new Timeline(byId("dated"), report.dated, true, (span) =>
  address.change({ ...timesFor(span), page: "" }, `span ${span}`),
);
const undated = report.undated && new Timeline(byId("undated"), report.undated, false, (span) =>
  undated.show(span ?? report.undated.span),
);

const fields = [...byId("filters").elements].filter((field) => field.name).concat(byId("order"));
for (const name of ["camera", "find"]) {
  const names = [...new Set(allLanes.map((lane) => lane[name]))].sort();
  byId("filters").elements[name].append(...names.map((text) => new Option(text, text)));
}
for (const field of fields) {
  const changes = () => ({ [field.name]: field.value, page: "", ...(field.name in NO_TIMES && { folds: "" }) });
  field.oninput = () => (field.type === "range" ? address.preview(changes()) : address.change(changes(), field.name));
  if (field.type === "range") field.onchange = () => address.change(changes(), field.name);
}
byId("filters").onsubmit = (event) => event.preventDefault();
byId("clear").onclick = () => {
  address.change({ ...NO_FILTERS, page: "" }, "clear");
  for (const field of fields.filter((field) => field.validity.badInput)) field.value = "";
};
byId("to-damaged")?.addEventListener("click", () => byId("damaged").scrollIntoView());

function forPaper(isPrinting) {
  list.showOnPaper(isPrinting);
  for (const timeline of [dated, undated]) timeline?.paint(isPrinting);
}
addEventListener("beforeprint", () => forPaper(true));
addEventListener("afterprint", () => forPaper(false));
matchMedia("print").onchange = ({ matches }) => forPaper(matches);

let filters, drawnFor;

function render() {
  const { page, event, ...chosen } = address.state;
  if (drawnFor !== JSON.stringify(chosen)) {
    drawnFor = JSON.stringify(chosen);
    filters = new Filters(chosen);
    for (const field of fields) {
      const value = chosen[field.name] ?? field.dataset.usual ?? "";
      if (field.type === "time") field.step = value.length > 5 ? 1 : 60;
      if (field.value !== value) field.value = value; // or a half-typed date would be wiped
    }
    for (const each of report.events) each.isShown = filters.hasEvent(each);
    list.choose(chosen.order);
    byId("least").textContent = percent(filters.confidence);
    byId("chosen").textContent = filters.words();
    byId("caveat").textContent = filters.caveats().join(" ");
    dated?.show(filters.spanOver(report.dated.span));
    undated?.paint();
    for (const panel of document.querySelectorAll(".counts")) panel.hidden = !filters.hasLane(panel.dataset);
  }
  list.showPage(page);
  viewer.show(event);
}

if (dated) byId("period").textContent = `${report.dated.span.map(clockText).join(" to ")} · `;
render();
