// Start here. This joins the page's parts, each of which has a module of its own.
//
// Everything goes round one loop: a part reports what the user did, the case is changed, and
// `#ask` sends the whole case to the server for a new differential and a new question.

import { clearAlert, showAlert, showFailure } from "./alerts.js";
import { Api } from "./api.js";
import { Case, findingsOf } from "./case.js";
import { DifferentialCard } from "./differential.js";
import { byId } from "./dom.js";
import { CaseOpener, cannotOpen, saveCase } from "./files.js";
import { drawFindings, focusFinding } from "./findings.js";
import { noState, yesState } from "./network.js";
import { NetworkMenu } from "./network-menu.js";
import { NoteDialog } from "./note.js";
import { QuestionCard } from "./question.js";
import { SearchBox } from "./search.js";
import { Settings } from "./settings.js";

class Page {
  #api = new Api();
  #case = new Case();
  #settings = new Settings({ onChange: () => this.#ask() });

  #networks = new NetworkMenu(this.#api, {
    onLoading: () => this.#waitForNetwork(),
    onLoaded: (network) => this.#useNetwork(network),
    onError: (error, retry) => showFailure(this.#api, error, retry),
  });

  #search = new SearchBox(this.#api, {
    network: () => this.#network,
    onChoose: (match) => this.#addMatch(match),
    onError: (error) => this.#fail(error),
  });

  #question = new QuestionCard(this.#api, {
    onAnswer: (id, value) => this.#add([[id, value]]),
    onError: (error) => this.#fail(error),
  });

  #differential = new DifferentialCard(this.#api, {
    onGenes: () => this.#settings.offerGenes(),
    onLookFor: (id) => this.#addUnanswered(id),
    onError: (error) => this.#fail(error),
  });

  #note = new NoteDialog(this.#api, {
    network: () => this.#network,
    onConfirm: (pairs) => this.#add(pairs),
  });

  #opener = new CaseOpener(this.#api, {
    network: () => this.#network,
    onDecoded: (decoded, fileName) => this.#open(decoded, fileName),
    onError: (error, retry) => showFailure(this.#api, error, retry),
  });

  start() {
    byId("new").onclick = () => this.#startNewCase();
    byId("paste").onclick = () => this.#note.open();
    byId("open").onclick = () => this.#opener.chooseFile();
    byId("save").onclick = () => saveCase(this.#caseJson());
    byId("print").onclick = () => this.#differential.printWhenCurrent();
    byId("undo").onclick = () => this.#undo();
    this.#networks.start();
  }

  get #network() {
    return this.#networks.network;
  }

  // Asking the server

  /** Return the body that every question starts from. It is also the file that is saved. */
  #caseJson() {
    return { network: this.#network.revision, ...this.#case.toJson(), ...this.#settings.toJson() };
  }

  #ask() {
    byId("undo").disabled = !this.#case.canUndo;
    if (!this.#network.revision) {
      return; // it is asked once the network has loaded
    }
    clearAlert();
    const caseJson = this.#caseJson();
    this.#differential.update(caseJson, this.#network, this.#case.findings.size === 0);
    this.#question.update(caseJson, this.#network);
  }

  #fail(error) {
    showFailure(this.#api, error, () => this.#ask());
  }

  // Changing the case

  #redrawAndAsk() {
    drawFindings(this.#case.findings, this.#network, {
      onEdit: (id, value) => this.#edit(id, value),
      onRemove: (id) => this.#remove(id),
    });
    this.#ask();
  }

  #add(pairs) {
    this.#case.add(pairs);
    this.#redrawAndAsk();
  }

  /** Add a finding whose value the user has yet to give, and put the cursor there. */
  #addUnanswered(id) {
    this.#add([[id, this.#case.findings.get(id) ?? null]]);
    focusFinding(id);
  }

  /** Add what the typed words say of a finding. If that is not plain, the person is asked. */
  #addMatch({ id, status, value }) {
    const variable = this.#network.variable(id);
    const states = { present: yesState(variable), absent: noState(variable) };
    const answer = value ?? states[status || "present"];
    if (answer === undefined) {
      this.#addUnanswered(id);
    } else {
      this.#add([[id, answer]]);
    }
  }

  #edit(id, value) {
    this.#case.edit(id, value);
    this.#ask();
  }

  #remove(id) {
    this.#case.remove(id);
    this.#redrawAndAsk();
    this.#search.focus();
  }

  #undo() {
    this.#case.undo();
    this.#redrawAndAsk();
    if (!this.#case.canUndo) {
      this.#question.focus(); // since the button that had the focus is now disabled
    }
  }

  #startNewCase() {
    this.#settings.setGenes([]);
    this.#case.replace(new Map());
    this.#redrawAndAsk();
    this.#search.focus();
  }

  // Changing the network

  #waitForNetwork() {
    this.#search.setEnabled(false);
    this.#question.clear();
    this.#differential.clear("Loading the network…");
  }

  #useNetwork(network) {
    this.#search.setEnabled(true);
    this.#settings.setErrorRate(network.errorRate);
    this.#redrawAndAsk();
  }

  // Opening a file

  #open(decoded, fileName) {
    const show = () => this.#showOpened(decoded, fileName);
    if (decoded.network) {
      this.#networks.goTo(decoded.network, show);
    } else {
      show();
    }
  }

  #showOpened(decoded, fileName) {
    try {
      this.#case.replace(findingsOf(decoded, this.#network));
    } catch (error) {
      showAlert(cannotOpen(fileName, error));
      return;
    }
    this.#settings.setGenes(decoded.genes);
    if (decoded.error_rate !== undefined) {
      this.#settings.setErrorRate(decoded.error_rate);
    }
    this.#redrawAndAsk();

    const notices = noticesAbout(decoded, this.#network.revision);
    if (notices.length > 0) {
      showAlert(notices.join(" "));
    }
  }
}

/** Return the decoder's warnings, and one more if the case was saved for another network. */
function noticesAbout({ network, warnings }, revision) {
  const [name] = revision.split("@");
  if (!network || network === revision || network === name) {
    return warnings;
  }
  return [...warnings, `This case was saved on ${network}, and is shown on ${revision}.`];
}

new Page().start();
