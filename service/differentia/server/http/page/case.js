// The case that is being worked on. It lives in this tab alone.
//
// Its findings are a Map from each finding's id to its value: a state, a number as it was typed,
// or null for "asked, and not known". A Map is never changed, so undoing is going back to one.

export class Case {
  findings = new Map();

  #earlier = [];
  #editedId = null;

  get canUndo() {
    return this.#earlier.length > 0;
  }

  replace(findings) {
    this.#earlier.push(this.findings);
    this.findings = findings;
    this.#editedId = null;
  }

  /** Add or change findings, each a pair of id and value, as one step to undo. */
  add(pairs) {
    this.replace(new Map([...this.findings, ...pairs]));
  }

  remove(id) {
    const rest = new Map(this.findings);
    rest.delete(id);
    this.replace(rest);
  }

  /** Change one value. A run of edits to one finding, such as keystrokes, is one step to undo. */
  edit(id, value) {
    if (this.#editedId !== id) {
      this.#earlier.push(this.findings);
    }
    this.findings = new Map(this.findings).set(id, value);
    this.#editedId = id;
  }

  undo() {
    this.findings = this.#earlier.pop();
    this.#editedId = null;
  }

  /** Return the findings as the API takes them, which is also how they are saved. */
  toJson() {
    const present = [];
    const absent = [];
    const others = [];
    for (const [id, value] of this.findings) {
      if (value === "present") {
        present.push(id);
      } else if (value === "absent") {
        absent.push(id);
      } else {
        others.push([id, value]);
      }
    }
    return { present, absent, findings: Object.fromEntries(others) };
  }
}

/** Return the findings of a case that POST /v1/read-case has decoded, as a Map. */
export function findingsOf(decoded, network) {
  const pairs = [
    ...decoded.present.map((name) => [name, true]),
    ...decoded.absent.map((name) => [name, false]),
    ...Object.entries(decoded.findings),
  ];
  const findings = new Map();
  for (const [name, written] of pairs) {
    const value = typeof written === "boolean" ? network.valueFor(name, written) : written;
    if (findings.has(name) && findings.get(name) !== value) {
      throw new Error(`It gives ${name} two values.`);
    }
    findings.set(name, value);
  }
  return findings;
}
