// Telling the user what went wrong, and asking for a token or a choice.

import { withoutAdvice } from "./api.js";
import { button, byId, element, fill } from "./dom.js";

/** Show a message, with any buttons. */
export function showAlert(text, ...buttons) {
  fill(byId("alert"), element("span", {}, text), buttons);
}

export function clearAlert() {
  fill(byId("alert"));
}

/** Show an ApiError. `retry` repeats what failed. */
export function showFailure(api, error, retry) {
  const tryAgain = () => {
    clearAlert();
    retry();
  };
  if (error.status === 401) {
    // The dialog never opens by itself here, since it would take whatever is being typed.
    const signIn = button("Sign in", () => askForToken(api, tryAgain));
    showAlert("This server needs a valid token.", signIn);
    return;
  }
  const wouldFailAgain = error.status === 400;
  const text = withoutAdvice(error.message) || "The server cannot answer this.";
  showAlert(text, !wouldFailAgain && button("Try again", tryAgain));
}

export function askForToken(api, retry) {
  const dialog = byId("token-dialog");
  const input = byId("token");
  byId("token-note").textContent = api.hasToken
    ? "That token was refused."
    : "It is kept only until this tab is closed.";

  input.value = "";
  dialog.returnValue = ""; // and so it stays, if the dialog is dismissed
  dialog.onclose = () => {
    if (dialog.returnValue) {
      api.useToken(input.value);
      input.value = "";
      retry();
    }
  };
  if (!dialog.open) {
    dialog.showModal();
  }
}

/** Ask a question. `choices` maps each button's label to what it does. Escape does `onCancel`. */
export function offerChoice(question, choices, onCancel = () => {}) {
  const dialog = byId("choice-dialog");
  let chosen = onCancel;
  const buttons = Object.entries({ ...choices, Cancel: onCancel }).map(([label, action]) =>
    button(label, () => {
      chosen = action;
      dialog.close();
    }),
  );
  byId("choice-question").textContent = question;
  fill(byId("choices"), buttons);
  dialog.onclose = () => chosen();
  dialog.showModal();
}
