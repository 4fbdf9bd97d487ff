// Saving a case, and choosing one to open.

import { byId, element } from "./dom.js";

export function saveCase(json) {
  const file = new Blob([JSON.stringify(json, null, 2)], { type: "application/json" });
  const link = element("a", { href: URL.createObjectURL(file), download: "case.json" });
  link.click();
  URL.revokeObjectURL(link.href);
}

/** Make the Open button pass the file that is chosen to `onChoose`. */
export function offerOpening(onChoose) {
  const input = byId("file");
  byId("open").onclick = () => input.click();
  input.onchange = () => {
    const [file] = input.files;
    input.value = ""; // so that the same file can be chosen again
    if (file) {
      onChoose(file);
    }
  };
}

/** Send a file untouched to POST /v1/read-case, so that it means what it does to the command. */
export async function decode(call, file, network) {
  // The network says which parts of a FHIR record are findings.
  const query = new URLSearchParams({ network: network.revision });
  try {
    return await call(`read-case?${query}`, file);
  } catch (error) {
    if (error.status) {
      error.message = `${file.name} cannot be opened. ${error.message}`;
    }
    throw error;
  }
}
