// What goes with the findings: candidate genes, and the chance of a wrong answer.

import { byId, element, fill } from "./dom.js";

const USUAL_ERROR_RATES = [0, 0.02, 0.05, 0.1];

export class Settings {
  #genes = byId("genes");
  #errorRate = byId("error-rate");

  /** `onChange` takes the parts of the case that change. */
  constructor({ onChange }) {
    this.#genes.onchange = () => onChange({ genes: this.#genes.value.match(/[^\s,;]+/g) ?? [] });
    this.#errorRate.onchange = () => onChange({ errorRate: Number(this.#errorRate.value) });
  }

  /** The field for genes is shown only where it has a use, which in most networks it has not. */
  draw({ genes, errorRate }, network, { unknownGenes }, diseasesHaveGenes) {
    if (document.activeElement !== this.#genes) {
      this.#genes.value = genes.join(", ");
    }
    byId("genes-row").hidden = !diseasesHaveGenes && genes.length === 0;
    this.#genes.setAttribute("aria-invalid", unknownGenes.length > 0);
    byId("genes-problem").textContent =
      unknownGenes.length > 0 ? `Left out. The network has no ${unknownGenes.join(" or ")}.` : "";

    const chosen = errorRate ?? network.errorRate;
    const rates = [...new Set([...USUAL_ERROR_RATES, network.errorRate, chosen])];
    rates.sort((one, other) => one - other);
    const options = rates.map((rate) => {
      const label = `${Number((100 * rate).toPrecision(3))}%`;
      return element("option", { value: rate, selected: rate === chosen }, label);
    });
    fill(this.#errorRate, options);
  }
}
