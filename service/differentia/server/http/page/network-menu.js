// The menu of networks, and loading one.

import { byId, element, fill } from "./dom.js";
import { Network } from "./network.js";

const PACKAGED = ["demo", "general"]; // which every server has, listed or not

export class NetworkMenu {
  #menu = byId("network");
  #revisions = null; // the active ones, once they are listed

  constructor({ onChoose }) {
    this.#menu.onchange = () => onChoose(this.#menu.value);
  }

  get isListed() {
    return this.#revisions !== null;
  }

  /** The first network that can diagnose, or undefined. */
  get first() {
    return this.#revisions.find((revision) => revision.disease_count > 0)?.network;
  }

  async list(call) {
    this.#revisions ??= (await call("networks")).networks;
  }

  /** Load a network such as "flu" or "flu@3". Return null if the server lacks it. */
  async load(call, reference) {
    await this.list(call);
    const active = this.#revisionOf(reference);
    if (!active?.disease_count && !PACKAGED.includes(reference.replace(/@0$/, ""))) {
      return null;
    }
    const isActive = reference === `${active?.network}@${active?.number}`;
    try {
      const answer = await call(`networks/${encodeURIComponent(reference)}/variables`);
      return new Network(isActive ? active.network : reference, answer);
    } catch (error) {
      if (error.status === 404) {
        return null;
      }
      throw error;
    }
  }

  draw({ reference, revision }) {
    const options = this.#revisions.map(({ network, disease_count: count }) => {
      const label = count > 0 ? network : `${network} (it has no diseases)`;
      return element("option", { value: network, disabled: count === 0 }, label);
    });
    for (const other of [...PACKAGED, reference]) {
      if (other && !options.some((option) => option.value === other)) {
        options.push(element("option", { value: other }, other));
      }
    }
    fill(this.#menu, options);
    this.#menu.value = reference;
    this.#menu.disabled = false;

    const { description, source, acknowledgement } = this.#revisionOf(revision)?.metadata ?? {};
    const sentences = [revision && `Network ${revision}.`, description, source, acknowledgement];
    byId("about").textContent = sentences.filter(Boolean).join(" ");
  }

  #revisionOf(reference) {
    const [name] = reference.split("@");
    return this.#revisions.find((revision) => revision.network === name);
  }
}
