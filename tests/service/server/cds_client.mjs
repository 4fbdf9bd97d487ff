// Medplum's CDS Hooks client, with its FHIR server in memory. It prints the cards that each service gives.
import { readFileSync } from "node:fs";
import { buildCdsRequest, indexSearchParameterBundle, indexStructureDefinitionBundle, MedplumClient } from "@medplum/core";
import { readJson } from "@medplum/definitions";
import { MockClient } from "@medplum/mock";

const [url, recordFile, patientId] = process.argv.slice(2);
for (const file of ["profiles-types", "profiles-resources", "profiles-medplum"]) {
  indexStructureDefinitionBundle(readJson(`fhir/r4/${file}.json`));
}
indexSearchParameterBundle(readJson("fhir/r4/search-parameters.json"));

const records = new MockClient();
for (const resource of JSON.parse(readFileSync(recordFile))) {
  await records.createResource(resource);
}

const client = new MedplumClient({ baseUrl: url });
const user = { resourceType: "Practitioner", id: "u1" };
const cards = {};
for (const service of (await client.getCdsServices()).services) {
  const request = await buildCdsRequest(records, user, service, { userId: "Practitioner/u1", patientId });
  cards[service.id] = (await client.callCdsService(service.id, request)).cards;
}
console.log(JSON.stringify(cards));
