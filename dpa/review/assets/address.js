// The page's one state, kept in its address so that Back, reloading and links all restore it.

class Address {
  constructor(onChange) {
    this.onChange = onChange;
    this.read();
    addEventListener("popstate", () => {
      const pending = this.pending;
      this.pending = null;
      if (pending) return this.change({}, pending.step);
      this.read();
      onChange();
    });
  }

  read() {
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  // A run of changes in one `step`, such as typing in one field, is one entry in the history.
  change(changes, step) {
    this.preview(changes);
    if (this.pending) return (this.pending.step ??= step);
    const how = !step || step === history.state ? "replaceState" : "pushState";
    history[how](step ?? history.state, "", `#${new URLSearchParams(this.state)}`);
  }

  // Drops a step from the history. The browser does so later, and what changes meanwhile is written then.
  undo(changes, step) {
    if (!this.pending && history.state === step) {
      this.pending = {};
      history.back();
    }
    this.change(changes);
  }

  // Browsers limit how often the history may be written.
  preview(changes) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    this.state = Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
    this.onChange();
  }
}
