// The menu of networks, and loading the one that is chosen.

import { LatestRequest } from "./api.js";
import { byId, element } from "./dom.js";
import { Network } from "./network.js";

export class NetworkMenu {
  /** The network that is shown. It has no revision while one is loading. */
  network = new Network();

  #menu = byId("network");
  #revisions = []; // one for each of the menu's options
  #request;
  #listener;

  /** The listener has `onLoading()`, `onLoaded(network)` and `onError(error, retry)`. */
  constructor(api, listener) {
    this.#request = new LatestRequest(api);
    this.#listener = listener;
    this.#menu.onchange = () => this.#load();
  }

  /** List the server's networks, and load the first. Then call `done`, if there is one. */
  start(done) {
    this.#request.send("networks", {
      onAnswer: ({ networks }) => {
        for (const revision of networks) {
          this.#offer(revision, revision.network);
        }
        this.#menu.disabled = false;
        this.#load(done);
      },
      onError: (error) => this.#listener.onError(error, () => this.start(done)),
    });
  }

  /** Go to a network such as "flu" or "flu@3", or stay if the server lacks it. Then call `done`. */
  goTo(reference, done) {
    if (this.#revisions.length === 0) {
      this.start(() => this.goTo(reference, done));
      return;
    }
    const index = this.#revisions.findIndex((revision) => isMeant(revision, reference));
    if (index >= 0) {
      this.#select(index, done);
      return;
    }
    // The menu starts with the active revisions alone, and this may be an older one.
    this.#request.send(pathOf(reference, "revisions"), {
      onAnswer: ({ revisions }) => {
        const meant = revisions.find((revision) => isMeant(revision, reference));
        if (meant) {
          this.#offer(meant, reference);
        }
        this.#select(meant ? this.#revisions.length - 1 : this.#menu.selectedIndex, done);
      },
      onError: (error) => {
        if (error.status === 404) {
          this.#select(this.#menu.selectedIndex, done);
        } else {
          this.#listener.onError(error, () => this.goTo(reference, done));
        }
      },
    });
  }

  #offer(revision, label) {
    this.#revisions.push(revision);
    this.#menu.append(element("option", { value: label }, label));
  }

  #select(index, done) {
    if (index === this.#menu.selectedIndex && this.network.revision) {
      done();
      return;
    }
    this.#menu.selectedIndex = index;
    this.#load(done);
  }

  #load(done) {
    const { metadata } = this.#revisions[this.#menu.selectedIndex];
    this.network = new Network();
    this.#listener.onLoading();
    this.#request.send(pathOf(this.#menu.value, "variables"), {
      onAnswer: (answer) => {
        this.network = new Network(answer);
        byId("about").textContent = aboutText(answer.revision, metadata);
        this.#listener.onLoaded(this.network);
        done?.();
      },
      onError: (error) => this.#listener.onError(error, () => this.#load(done)),
    });
  }
}

function pathOf(reference, list) {
  return `networks/${encodeURIComponent(reference)}/${list}`;
}

/** A bare name means the active revision. */
function isMeant({ network, number, active }, reference) {
  return reference === `${network}@${number}` || (reference === network && active);
}

function aboutText(revision, { description, source, acknowledgement }) {
  const sentences = [`Network ${revision}.`, description, source, acknowledgement];
  return sentences.filter(Boolean).join(" ");
}
