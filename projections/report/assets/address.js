// @ts-check

/**
 * An Address is the page's state, kept in the fragment of its URL:
 * #finding-2&run=0&event=12&q=ssh&kind=read&routine=1&only=tree-3&theme=dark.
 * Each part is optional. The first is an element's id, so that a plain anchor works without scripts.
 */
class Address {
  /** @param {string} fragment */
  constructor(fragment) {
    const parts = [...new URLSearchParams(fragment.replace(/^#/, ""))];
    this.anchor = parts[0]?.[1] === "" ? parts[0][0] : "";
    /** @type {Record<string, string | undefined>} */
    this.values = Object.fromEntries(parts.filter(([, value]) => value));
  }

  toString() {
    const pairs = Object.entries(this.values).filter(([, value]) => value).map(([key, value]) => [key, String(value)]);
    return "#" + [encodeURIComponent(this.anchor), String(new URLSearchParams(pairs))].filter(Boolean).join("&");
  }
}

/** A Trail writes addresses into the browser's history. */
class Trail {
  constructor() {
    this.address = new Address(location.hash);
    this.timer = 0;
  }

  /** Adds an entry, which Back undoes. @param {Address} address */
  push(address) {
    this.write();
    if (String(address) !== String(this.address)) history.pushState("visited", "", String(address));
    this.address = address;
  }

  /** Changes the present entry soon. Browsers refuse as many changes as a held key would make. @param {Address} address */
  replace(address) {
    this.address = address;
    this.timer ||= setTimeout(() => this.write(), 100);
  }

  write() {
    this.forget();
    history.replaceState("visited", "", String(this.address));
  }

  /** Drops a change that is not yet written. */
  forget() {
    clearTimeout(this.timer);
    this.timer = 0;
  }
}
