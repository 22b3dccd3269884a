// A zoomable timeline with a lane for each camera and class.

const TICK_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200]
  .concat([1, 2, 7, 14, 30, 90, 365, 1825, 7300].map((days) => days * DAY));
const TICK_PIXELS = 100;
const SHORTEST_VIEW = 5;
const REACH_PIXELS = 4;
const FIRST_LANES = 30; // the others are painted as they are scrolled to

class Timeline {
  // onView hears of each span that the user chooses, or null for everything.
  constructor(section, layout, isDated, onView) {
    Object.assign(this, { layout, isDated, onView, view: layout.span });
    const key = ({ camera, find }) => `${camera}\0${find}`;
    const lanes = new Map(layout.lanes.map((lane) => [key(lane), { ...lane, videos: [], events: [] }]));
    for (const video of report.videos.filter((video) => video.isDated === isDated)) {
      video.lane = lanes.get(key(video));
      video.lane.videos.push(video);
    }
    for (const event of report.events) if (event.video.isDated === isDated) event.video.lane.events.push(event);
    this.lanes = [...lanes.values()];
    this.scroller = section.querySelector(".lanes");

    this.axis = element("canvas");
    this.corner = element("small", { className: "muted" });
    this.scroller.append(
      element("div", { className: "lane axis" }, this.corner, this.axis),
      ...this.lanes.map((lane) => this.row(lane)),
    );
    this.legend = section.querySelector(".legend");
    for (const button of section.querySelectorAll("[data-move]")) {
      button.addEventListener("click", () => this.move(button.dataset.move));
    }
    new ResizeObserver(() => this.width === this.axis.clientWidth || this.paint()).observe(this.axis);
  }

  row(lane) {
    lane.canvas = element("canvas", { role: "img", ariaLabel: `Timeline of ${lane.camera}` });
    lane.count = element("small", { className: "muted" });
    const name = element("div", { title: lane.camera }, element("strong", {}, lane.camera), lane.count);
    lane.row = element("div", { className: "lane" }, name, lane.canvas);
    this.followPointer(lane);
    const onScroll = (entries) => (lane.isNear = entries.at(-1).isIntersecting) && lane.isStale && this.paintLane(lane);
    new IntersectionObserver(onScroll, { root: this.scroller, rootMargin: "400px" }).observe(lane.row);
    return lane.row;
  }

  show(view) {
    this.view = view;
    this.paint();
  }

  move(how) {
    const [from, to] = this.view;
    const [shift, zoom] = { earlier: [-0.5, 1], later: [0.5, 1], in: [0, 0.5], out: [0, 2], all: [0, Infinity] }[how];
    this.choose((from + to) / 2 + shift * (to - from), (to - from) * zoom);
  }

  choose(centre, length) {
    const [start, end] = [Math.min(this.layout.span[0], this.view[0]), Math.max(this.layout.span[1], this.view[1])];
    length = Math.max(length, SHORTEST_VIEW);
    const from = Math.max(start, Math.min(centre - length / 2, end - length));
    this.onView(length < end - start ? [from, from + length] : null);
  }

  paintLane(lane) {
    paintLane(lane, this.view, this.width, this.layout.leftOut);
    lane.isStale = false;
  }

  paint(isWhole = false) {
    for (const lane of this.lanes) {
      Object.assign(lane, { isStale: true }).row.hidden = !filters.hasLane(lane);
      const count = lane.events.filter((event) => event.isShown).length;
      lane.count.textContent = `${lane.find} · ${lane.isUnscanned ? "not scanned" : counted(count, "event")}`;
    }
    this.width = this.axis.clientWidth;
    const shown = this.lanes.filter((lane) => !lane.row.hidden);
    shown.forEach((lane, place) => (isWhole || lane.isNear || place < FIRST_LANES) && this.paintLane(lane));
    this.paintAxis(this.width);
    const occasional = {
      hidden: shown.some((lane) => lane.events.some((event) => !event.isShown)),
      doubtful: shown.some((lane) => lane.videos.some((video) => video.isDoubtful)),
      unseen: shown.some((lane) => lane.videos.some((video) => video.unseen.length)),
      leftOut: this.layout.leftOut.some(([start, end]) => start < this.view[1] && end > this.view[0]),
    };
    this.legend.replaceChildren(...Object.keys(PAINTS).filter((name) => occasional[name] ?? true).map(legendEntry));
  }

  paintAxis(width) {
    const [from, to] = this.view;
    const step = TICK_STEPS.find((step) => (step / (to - from)) * width >= TICK_PIXELS) ?? TICK_STEPS.at(-1);
    const pen = Object.assign(penFor(this.axis), { font: "12px system-ui, sans-serif", fillStyle: "#566273" });
    for (const time of this.ticks(step)) {
      const x = Math.round(((time - from) / (to - from)) * width);
      let label = offsetText(time);
      if (this.isDated) {
        const [date, clock] = wallText(time).split("T");
        label = clock === "00:00:00" || step >= DAY ? date : clock.slice(0, step < 60 ? 8 : 5);
      }
      pen.fillRect(x, 8, 1, 16);
      if (x + 5 + pen.measureText(label).width <= width) pen.fillText(label, x + 5, 18);
    }
    this.corner.textContent = this.isDated ? wallText(from).slice(0, 10) : "";
  }

  // Ticks fall on round times of the local clock.
  ticks(step) {
    const [from, to] = this.view;
    const ticks = [];
    const [first, last] = this.isDated ? [toWall(from) - 3600, toWall(to) + 3600] : this.view;
    for (let round = Math.ceil(first / step) * step; round <= last; round += step) {
      ticks.push(...(this.isDated ? fromWall(round) : [round]));
    }
    return [...new Set(ticks)].filter((time) => from <= time && time < to);
  }

  timeAt(x) {
    const [from, to] = this.view;
    return from + Math.min(Math.max(x / this.axis.clientWidth, 0), 1) * (to - from);
  }

  // What lies under the pointer, or within a few pixels of it.
  inspect(lane, x) {
    const time = this.timeAt(x);
    const reach = ((this.view[1] - this.view[0]) / this.axis.clientWidth) * REACH_PIXELS;
    const distance = ({ position }, start, end) => Math.max(position + start - time, time - position - end);
    const [event] = lane.events
      .map((event) => [event, distance(event.video, event.start, event.end)])
      .filter(([event, away]) => away <= reach && event.isShown)
      .sort((a, b) => a[1] - b[1])[0] ?? [];
    const lost = lane.videos.find((video) => lostSpans(video).some((span) => distance(video, ...span) <= reach));
    const video = lost ?? lane.videos.find((video) => distance(video, 0, video.length) <= 0);
    let state = video ? PAINTS.read.label : PAINTS.gap.label;
    if (this.layout.leftOut.some(([start, end]) => start <= time && time < end)) state = PAINTS.leftOut.label;
    const unseen = video?.unseen.find(([start, end]) => distance(video, start, end) <= reach);
    if (unseen) state = `The camera was ${unseen[2]}`;
    if (lost) state = `${PAINTS[lost.isDoubtful ? "doubtful" : "unread"].label}: ${lost.error ?? "damaged"}`;
    if (event) return { event, lines: [momentText(event.video, event.start), eventSummary(event), lost && state] };
    const moment = this.isDated ? clockText(time) : video && offsetText(Math.max(time - video.position, 0));
    return { lines: [moment, state, video?.name] };
  }

  followPointer(lane) {
    const { canvas } = lane;
    const tooltip = byId("tooltip");
    let pressedX = null;
    const isDrag = (x) => pressedX !== null && Math.abs(x - pressedX) > REACH_PIXELS;
    const repaint = () => this.paintLane(lane);
    canvas.addEventListener("pointerdown", (pointer) => {
      if (pointer.button !== 0) return;
      pressedX = pointer.offsetX;
      canvas.setPointerCapture(pointer.pointerId);
    });
    canvas.addEventListener("pointermove", ({ offsetX, clientX, clientY }) => {
      if (isDrag(offsetX)) {
        repaint();
        const pen = Object.assign(canvas.getContext("2d"), { fillStyle: "#17479e44" });
        pen.fillRect(pressedX, 0, offsetX - pressedX, canvas.clientHeight);
      }
      const { event, lines } = this.inspect(lane, offsetX);
      tooltip.replaceChildren(
        ...(event?.picture ? [element("img", { src: mediaPath(event, "picture"), alt: "" })] : []),
        ...lines.filter(Boolean).map((line) => element("div", {}, line)),
      );
      tooltip.hidden = false;
      const { offsetWidth, offsetHeight } = tooltip;
      const { clientWidth, clientHeight } = document.documentElement;
      const top = clientY + 22 + offsetHeight > clientHeight ? clientY - 12 - offsetHeight : clientY + 22;
      tooltip.style.left = `${Math.max(0, Math.min(clientX + 12, clientWidth - offsetWidth - 4))}px`;
      tooltip.style.top = `${Math.max(0, top)}px`;
    });
    canvas.addEventListener("pointerup", ({ offsetX }) => {
      tooltip.hidden = true;
      if (isDrag(offsetX)) {
        const [a, b] = [this.timeAt(pressedX), this.timeAt(offsetX)];
        this.choose((a + b) / 2, Math.abs(a - b));
      } else if (pressedX !== null) {
        const { event } = this.inspect(lane, offsetX);
        if (event) openEvent(event);
      }
      pressedX = null;
    });
    canvas.addEventListener("pointercancel", () => {
      pressedX = null;
      repaint();
    });
    canvas.addEventListener("pointerleave", () => (tooltip.hidden = true));
  }
}
