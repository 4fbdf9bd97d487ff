// What goes with the findings: candidate genes, and the chance of a wrong answer.

import { byId, element, fill } from "./dom.js";

const USUAL_ERROR_RATES = [0, 0.02, 0.05, 0.1];

export class Settings {
  #genes = byId("genes");
  #errorRate = byId("error-rate");

  constructor({ onChange }) {
    this.#genes.onchange = onChange;
    this.#errorRate.onchange = onChange;
  }

  /** Return them as the API's keywords. */
  toJson() {
    const keywords = {};
    const symbols = this.#genes.value.match(/[^\s,;]+/g);
    if (symbols) {
      keywords.genes = symbols;
    }
    keywords.error_rate = Number(this.#errorRate.value);
    return keywords;
  }

  setGenes(symbols) {
    this.#genes.value = symbols.join(", ");
    if (symbols.length > 0) {
      this.offerGenes();
    }
  }

  /** Show the field for genes, which most networks have no use for. */
  offerGenes() {
    byId("genes-row").hidden = false;
  }

  setErrorRate(chosen) {
    const rates = [...new Set([...USUAL_ERROR_RATES, chosen])];
    rates.sort((one, other) => one - other);
    const options = rates.map((rate) => {
      const label = `${Number((100 * rate).toPrecision(3))}%`;
      return element("option", { value: rate, selected: rate === chosen }, label);
    });
    fill(this.#errorRate, options);
  }
}
