// Calling the server. /openapi.json describes every path that is used here.

const NO_ANSWER = "The server does not answer. Your findings are still here, and can be saved.";
const PATIENCE_MS = 8000;
const TOKEN_KEY = "token";

/** Why a call has no answer. `status` is HTTP's, or 0 if the server could not be reached. */
export class ApiError extends Error {
  constructor(status, detail, reason = "") {
    super(detail);
    this.status = status;
    this.reason = reason;
  }
}

export class Api {
  get #token() {
    return sessionStorage.getItem(TOKEN_KEY);
  }

  get hasToken() {
    return Boolean(this.#token);
  }

  useToken(token) {
    sessionStorage.setItem(TOKEN_KEY, token.trim());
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
      throw new ApiError(response.status, answer.detail, answer.reason);
    }
    return answer;
  }
}

/** One piece of work at a time. A new one cancels the one before, so a late reply is never shown. */
export class LatestWork {
  #api;
  #controller = null;

  constructor(api) {
    this.#api = api;
  }

  /**
   * Run `work(call)`, where `call(path, body)` asks the server. `onError` is also told when a call
   * is overdue, though the work goes on if its answer does come.
   */
  async run(work, onError) {
    this.cancel();
    this.#controller = new AbortController();
    const { signal } = this.#controller;
    const report = (error) => {
      if (!signal.aborted) {
        onError(error);
      }
    };

    const call = async (path, body) => {
      const timer = setTimeout(() => report(new ApiError(0, NO_ANSWER)), PATIENCE_MS);
      try {
        const answer = await this.#api.call(path, body, signal);
        signal.throwIfAborted();
        return answer;
      } finally {
        clearTimeout(timer);
      }
    };
    try {
      await work(call);
    } catch (error) {
      if (!(error instanceof ApiError || signal.aborted)) {
        throw error;
      }
      report(error);
    }
  }

  cancel() {
    this.#controller?.abort();
  }
}

/** Drop the sentences of a message that advise an option or a command, which a page has not. */
export function withoutAdvice(message) {
  const sentences = message.split(/(?<=[.?!]) (?=[A-Z`])/);
  return sentences.filter((sentence) => !sentence.includes("`")).join(" ");
}
