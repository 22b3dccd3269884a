// Ties the filters, the timelines and the event list together.

for (const event of report.events) event.video = report.videos[event.video];

const filters = new Filters(byId("filters"), [report.dated, report.undated].flatMap((layout) => layout?.lanes ?? []), refresh);
const list = new EventList();
const onOpen = (event) => list.open(event);

const dated = report.dated && new Timeline(byId("dated"), report.dated, true, filters, {
  onOpen,
  onView(span) {
    filters.setSpan(span);
    refresh();
  },
});
const undated = report.undated && new Timeline(byId("undated"), report.undated, false, filters, {
  onOpen,
  onView: (span) => undated.show(...(span ?? [])),
});

function refresh() {
  list.show(report.events.filter((event) => filters.hasEvent(event)));
  byId("caveat").textContent = filters.caveats().join(" ");
  dated?.show(filters.since, filters.until);
  undated?.paint();
  for (const panel of document.querySelectorAll(".counts")) panel.hidden = !filters.hasLane(panel.dataset);
}

if (dated) byId("period").textContent = `${report.dated.span.map(clockText).join(" to ")} · `;
refresh();
