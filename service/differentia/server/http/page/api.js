// Calling the server. /openapi.json describes every path that is used here.

const NO_ANSWER = "The server does not answer. Your findings are still here, and can be saved.";

/** Why a call has no answer. `status` is HTTP's, or 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export class Api {
  #token = "";

  get hasToken() {
    return this.#token !== "";
  }

  useToken(token) {
    this.#token = token.trim();
  }

  /** Return the answer, or throw an ApiError. A POST has a body: an object or a file. */
  async call(path, body, signal) {
    const request = { headers: {}, signal };
    if (this.hasToken) {
      request.headers.Authorization = `Bearer ${this.#token}`;
    }
    if (body) {
      request.method = "POST";
      request.headers["Content-Type"] = "application/json";
      request.body = body instanceof Blob ? body : JSON.stringify(body);
    }

    let response;
    let answer;
    try {
      response = await fetch(`v1/${path}`, request);
      answer = await response.json();
    } catch {
      throw new ApiError(0, NO_ANSWER);
    }
    if (!response.ok) {
      throw new ApiError(response.status, answer.detail);
    }
    return answer;
  }
}

/** One request at a time. A new one cancels the one before, so a late reply is never shown. */
export class LatestRequest {
  #api;
  #controller = null;

  constructor(api) {
    this.#api = api;
  }

  async send(path, { body, onAnswer, onError }) {
    this.cancel();
    this.#controller = new AbortController();
    const { signal } = this.#controller;

    let answer;
    try {
      answer = await this.#api.call(path, body, signal);
    } catch (error) {
      if (!signal.aborted) {
        onError(error);
      }
      return;
    }
    if (!signal.aborted) {
      onAnswer(answer);
    }
  }

  cancel() {
    this.#controller?.abort();
  }
}
