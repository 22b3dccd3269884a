// The page's one state, kept in its address so that Back, reloading and links all restore it.

class Address {
  constructor(onChange) {
    this.onChange = onChange;
    this.read();
    addEventListener("popstate", () => {
      this.read();
      onChange();
    });
  }

  read() {
    this.state = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  }

  // A run of changes in one `step`, such as typing in one field, is one entry in the history.
  change(changes, step = history.state) {
    this.preview(changes);
    const how = step === history.state ? "replaceState" : "pushState";
    history[how](step, "", `#${new URLSearchParams(this.state)}`);
  }

  // Browsers limit how often the history may be written.
  preview(changes) {
    const entries = Object.entries({ ...this.state, ...changes }).filter(([, value]) => value);
    this.state = Object.fromEntries(entries.map(([name, value]) => [name, String(value)]));
    this.onChange();
  }
}
