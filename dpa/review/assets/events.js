// The pages of event cards, all of them on paper, and the CSV export.

const PAGE_SIZE = 60;
const ORDERS = {
  oldest: (a, b) => a.number - b.number,
  newest: (a, b) => b.video.isDated - a.video.isDated || b.number - a.number,
  longest: (a, b) => b.end - b.start - (a.end - a.start),
  surest: (a, b) => b.confidence - a.confidence,
};

const eventSummary = ({ video, start, end, confidence }) =>
  `${video.find} · ${durationText(end - start)} · ${percent(confidence)}`;

const missing = (text) => element("span", { className: "picture missing" }, sentence(text));

// `kind` is picture, crop or before.
function eventImage(event, kind, loading = "lazy") {
  if (!event[kind]) return kind === "picture" && missing(event.note);
  const image = element("img", { className: kind, loading, alt: `Event ${event.number}: ${kind}` });
  image.onerror = () => image.replaceWith(kind === "crop" ? "" : missing("the picture is not beside this page"));
  return Object.assign(image, { src: mediaPath(event, kind) });
}

class EventList {
  constructor() {
    this.events = [];
    byId("previous-page").onclick = () => this.turnTo(this.page - 1);
    byId("next-page").onclick = () => this.turnTo(this.page + 1);
    byId("page").onchange = ({ target }) => this.turnTo(Math.round(target.value) || 1);
    byId("export").onclick = () => this.export();
  }

  choose(order) {
    this.events = report.events.filter((event) => event.isShown);
    this.events.sort(Object.hasOwn(ORDERS, order) ? ORDERS[order] : ORDERS.oldest);
    const [shown, all] = [this.events.length, counted(report.events.length, "event")];
    byId("count").textContent = shown < report.events.length ? `${shown.toLocaleString("en")} of ${all}` : all;
    this.page = null;
  }

  // From the list itself, Tab goes on to its first card.
  turnTo(page) {
    address.change({ page }, `page ${page}`);
    byId("cards").focus({ preventScroll: true });
    byId("events").scrollIntoView();
  }

  showPage(wanted) {
    const pages = Math.max(1, Math.ceil(this.events.length / PAGE_SIZE));
    const page = Math.min(Math.max(Math.round(wanted) || 1, 1), pages);
    Object.assign(byId("page"), { value: page, max: pages });
    if (page === this.page) return;
    this.page = page;
    const events = this.events.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
    byId("cards").replaceChildren(...events.map((event) => this.card(event)));
    byId("pages").textContent = pages;
    byId("pager").hidden = pages === 1;
    byId("previous-page").disabled = page === 1;
    byId("next-page").disabled = page === pages;
  }

  focus(event) {
    const place = this.events.indexOf(event);
    if (place < 0) return;
    const page = Math.floor(place / PAGE_SIZE) + 1;
    if (page !== this.page) address.change({ page });
    byId("cards").children[place % PAGE_SIZE].firstChild.focus();
  }

  showOnPaper(isPrinting) {
    const cards = document.createDocumentFragment();
    for (const event of isPrinting ? this.events : []) cards.append(this.card(event, "eager"));
    byId("paper").replaceChildren(cards);
  }

  card(event, loading) {
    const span = (className, ...children) => element("span", { className }, ...children);
    const image = (kind) => eventImage(event, kind, loading);
    const lines = span(
      "grow",
      element("strong", {}, momentText(event.video, event.start)),
      span("camera", event.video.camera, event.incident && span("muted", " · spans files")),
      span("muted", eventSummary(event)),
    );
    const card = element(
      "button",
      { className: "card", onclick: () => openEvent(event) },
      span("pictures", image("before"), image("picture"), event.clip && span("play", "▶ Clip")),
      span("caption", lines, image("crop")),
    );
    return element("div", { className: "item" }, card, marks.box(event));
  }

  // The rows are in a script of their own, as they are most of the data and seldom wanted.
  export() {
    const script = element("script", { nonce: NONCE, src: `${report.media}/rows.js` });
    script.onerror = () => (byId("caveat").textContent = "The CSV's rows are not beside this page.");
    script.onload = () => {
      // Without the byte-order mark, Excel misreads names that are not ASCII.
      const lines = ["\ufeff", csvRows[0], ...this.events.map((event) => csvRows[event.number])];
      const href = URL.createObjectURL(new Blob(lines, { type: "text/csv" }));
      element("a", { href, download: "events.csv" }).click();
    };
    document.head.append(script);
  }
}
