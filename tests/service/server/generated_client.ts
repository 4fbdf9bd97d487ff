// A program written against the types that openapi-typescript makes of /openapi.json. It prints what it learns.

import createClient from "openapi-fetch";
import type { components, paths } from "./schema.js";

type Schemas = components["schemas"];
type FinishReason = "CONFIDENT" | "LITTLE_GAIN" | "NO_QUESTIONS" | "MAX_QUESTIONS" | "EMERGENCY" | "POOR_FIT";
declare const process: { argv: string[] };

const api = createClient<paths>({ baseUrl: process.argv[2] });

function answer<Data>(reply: { data?: Data; error?: Schemas["Problem"] }): Data {
  if (reply.data === undefined) {
    throw new Error(reply.error?.detail);
  }
  return reply.data;
}

const network = "demo";
const plain: Schemas["JsonCase"] = { id: "a", present: ["cough"], findings: { fever: true, nausea: null } };
const cough = { coding: [{ system: "http://snomed.info/sct", code: "49727002" }] };
const observation = { resourceType: "Observation", status: "final", code: cough, valueBoolean: true };
const bundle = { resourceType: "Bundle", type: "collection", entry: [{ resource: observation }] };

const diagnosis = answer(await api.POST("/v1/diagnose", { body: { network, present: ["cough"] } }));
const fromCase = answer(await api.POST("/v1/diagnose", { body: { network, case: plain, top: 1 } }));
const fromRecord = answer(await api.POST("/v1/diagnose", { body: { network, case: bundle, top: 2 } }));
const batch = answer(await api.POST("/v1/diagnose-batch", { body: { network, cases: [plain, { present: ["x"] }] } }));
const step = answer(await api.POST("/v1/suggest", { body: { network, case: plain, max_questions: 1 } }));
const track = answer(await api.POST("/v1/track-course", { body: { visits: [{ time: 1, present: ["cough"] }] } }));
const decoded = answer(await api.POST("/v1/read-case", { body: plain }));
const listed = answer(await api.GET("/v1/networks/{network}/variables", { params: { path: { network } } }));
const refused = await api.POST("/v1/diagnose", { body: { network, present: ["x"] } });

const finishReason: FinishReason | undefined = step.finish_reason;
const states: string[] = listed.variables[0].states;
// @ts-expect-error: it is left out when there is no warning
const codes: string[] = decoded.warning_codes;
// @ts-expect-error: findings are a list
export const misshapen: Schemas["DiagnoseRequest"] = { case: { present: 7 } };

console.log(
  JSON.stringify({
    diseases: [diagnosis, fromCase, fromRecord].map((result) => result.diseases.length),
    batch: batch.results.map((result) => ("error" in result ? result.error.reason : result.id)),
    finishReason,
    visits: track.visits.length,
    hasCodes: codes !== undefined,
    hasStates: states.length > 0,
    refused: refused.error?.reason,
  }),
);
