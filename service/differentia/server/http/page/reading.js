// How the server reads a case, from POST /v1/review-case: what each finding means, and which
// cannot be used.

import { caseJson } from "./case.js";

export class Reading {
  #byId;

  /** With no arguments, it is the reading of an empty case. */
  constructor({ findings = [], unknown_genes: unknownGenes = [] } = {}) {
    this.#byId = new Map(findings.map((finding) => [finding.id, finding]));
    this.unknownGenes = unknownGenes;
  }

  /** Return "present", "absent", "unknown", "value" or "unread". */
  statusOf(id) {
    return this.#byId.get(id)?.status;
  }

  problemOf(id) {
    return this.#byId.get(id)?.problem;
  }

  followUpsOf(id) {
    const findings = [...this.#byId.values()];
    return findings.filter(({ gates = [] }) => gates.includes(id)).map((finding) => finding.id);
  }

  /** Return the case without what cannot be used. */
  usablePart(current) {
    return {
      ...current,
      findings: current.findings.filter(([id]) => !this.problemOf(id)),
      genes: current.genes.filter((gene) => !this.unknownGenes.includes(gene)),
    };
  }
}

/**
 * Have a case read. Return it with ids in place of other names, and without the follow-ups that
 * are no longer asked. Also return those as `shut`, and the `reading`.
 */
export async function reviewed(call, current, network) {
  const review = await call("review-case", { network: network.revision, ...caseJson(current) });
  const byName = Map.groupBy(review.findings, (finding) => finding.given);
  const findings = new Map();
  const read = new Map();
  const shut = [];
  for (const [name, value] of current.findings) {
    const finding = byName.get(name).at(-1);
    if (finding.is_shut) {
      shut.push(finding);
      continue;
    }
    // One that contradicts another name for the same finding keeps a row of its own.
    const id = finding.problem && findings.has(finding.id) ? name : finding.id;
    findings.set(id, value);
    read.set(id, { ...finding, id });
  }
  const reading = new Reading({ ...review, findings: [...read.values()] });
  return { tidied: { ...current, findings: [...findings] }, shut, reading };
}
