// The case that is being worked on, which is all the state that the page has. It lives in this tab.
//
// A case is never changed, so undoing is going back to an earlier one. It has:
//   network    a name such as "flu", or a revision such as "flu@3"
//   findings   pairs of an id and a value: a state, a number as it was typed, true or false, or
//              null for "asked, and not known"
//   genes      symbols
//   errorRate  or null for the network's own

const STORAGE_KEY = "cases";
const MOST_KEPT = 100; // steps to undo

export function newCase(network) {
  return { network, findings: [], genes: [], errorRate: null };
}

export function withFindings(current, pairs) {
  return { ...current, findings: [...new Map([...current.findings, ...pairs])] };
}

export function withoutFindings(current, ids) {
  return { ...current, findings: current.findings.filter(([id]) => !ids.includes(id)) };
}

/** Return a case from what POST /v1/read-case has decoded. */
export function decodedCase(decoded, network) {
  const findings = [
    ...decoded.present.map((name) => [name, true]),
    ...decoded.absent.map((name) => [name, false]),
    ...Object.entries(decoded.findings),
  ];
  return { network, findings, genes: decoded.genes, errorRate: decoded.error_rate ?? null };
}

/** Return the findings and the genes as the API takes them, which is also how they are saved. */
export function caseJson({ findings, genes }) {
  const present = [];
  const absent = [];
  const others = [];
  for (const [id, value] of findings) {
    if (value === true || value === "present") {
      present.push(id);
    } else if (value === false || value === "absent") {
      absent.push(id);
    } else {
      others.push([id, value]);
    }
  }
  const json = { present, absent, findings: Object.fromEntries(others) };
  return genes.length > 0 ? { ...json, genes } : json;
}

/** The current case and those before it, kept through a reload. */
export class CaseHistory {
  #cases = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? [newCase("")];
  #editedId = null;

  get current() {
    return this.#cases.at(-1);
  }

  get canUndo() {
    return this.#cases.length > 1;
  }

  /** Take a step that can be undone. */
  push(next) {
    this.#editedId = null;
    this.#keep([...this.#cases, next]);
  }

  /** Change the current case, as part of the step that led to it. */
  amend(next) {
    this.#keep([...this.#cases.slice(0, -1), next]);
  }

  /**
   * Edit one finding, by a function of the case. A run of such edits, as keystrokes are, is one
   * step, and each starts afresh: half a number must not cost the finding its follow-ups.
   */
  edit(id, change) {
    if (this.#editedId === id) {
      this.amend(change(this.#cases.at(-2)));
    } else {
      this.push(change(this.current));
    }
    this.#editedId = id;
  }

  undo() {
    this.#editedId = null;
    this.#keep(this.#cases.slice(0, -1));
  }

  #keep(cases) {
    this.#cases = cases.slice(-MOST_KEPT);
    try {
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(this.#cases));
    } catch {
      sessionStorage.removeItem(STORAGE_KEY); // it is full, and an older case must not come back
    }
  }
}
