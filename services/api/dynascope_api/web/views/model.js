// One fitted model, and the analyses that take it.

import { catalogue, get } from "../api.js";
import { h } from "../dom.js";
import { leaves, modelName, moment, text, title } from "../format.js";
import { analysisLinks, card, dotted, facts, heading, link } from "../parts/layout.js";
import { deleteButton, downloadButton, errorSlot } from "../parts/states.js";

export async function modelView({ id, signal }) {
  const [model, analyses] = await Promise.all([get(`v1/models/${id}`, {}, signal), catalogue()]);
  const { id: _, name, created, job, ...about } = model;
  const errors = errorSlot();
  const takers = analyses.filter((analysis) => analysis.params_schema.properties?.model);
  const entries = leaves(about).filter(([, value]) => value !== null);
  return [
    heading(
      modelName(model),
      dotted(moment(created), link(`#/jobs/${job}`, "made by a job")),
      downloadButton("Save model", `v1/models/${id}/file`, `${id}.npz`, errors.report),
    ),
    errors.node,
    analysisLinks(takers, { model: id }),
    card("About it", facts(entries.map(([field, value]) => [title(field), text(value)]))),
    h("div", {}, deleteButton("models", id, "Delete this model?", errors.report)),
  ];
}
