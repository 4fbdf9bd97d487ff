// Saving a case, and opening one.

import { LatestRequest } from "./api.js";
import { byId, element } from "./dom.js";

export function saveCase(caseJson) {
  const file = new Blob([JSON.stringify(caseJson, null, 2)], { type: "application/json" });
  const link = element("a", { href: URL.createObjectURL(file), download: "case.json" });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Sends a file untouched to POST /v1/read-case, so it means what it does to the command line. */
export class CaseOpener {
  #input = byId("file");
  #request;
  #listener;

  /** The listener has `network()`, `onDecoded(decoded, fileName)` and `onError(error, retry)`. */
  constructor(api, listener) {
    this.#request = new LatestRequest(api);
    this.#listener = listener;
    this.#input.onchange = () => {
      const [file] = this.#input.files;
      this.#input.value = ""; // so that the same file can be chosen again
      if (file) {
        this.#decode(file);
      }
    };
  }

  chooseFile() {
    this.#input.click();
  }

  #decode(file) {
    // The network says which parts of a FHIR record are findings.
    const query = new URLSearchParams({ network: this.#listener.network().revision });
    this.#request.send(`read-case?${query}`, {
      body: file,
      onAnswer: (decoded) => this.#listener.onDecoded(decoded, file.name),
      onError: (error) => {
        error.message = cannotOpen(file.name, error);
        this.#listener.onError(error, () => this.#decode(file));
      },
    });
  }
}

export function cannotOpen(fileName, error) {
  return `${fileName} cannot be opened. ${error.message}`;
}
