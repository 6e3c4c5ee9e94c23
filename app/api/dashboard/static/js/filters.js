// The filters above the list of turns. They are kept in the page's address, so they survive a reload.

import { byId, setOptions } from "./dom.js";

/** The journal's query for these filters. */
export function queryOf({ flagged, degraded, mesh, key }) {
  const query = { needs_review: flagged, degraded, model: mesh, key };
  return Object.fromEntries(Object.entries(query).filter(([, value]) => value));
}

export const matches = ({ flagged, degraded, mesh, key }, turn) =>
  (!flagged || turn.needs_review) &&
  (!degraded || turn.degraded) &&
  (!mesh || turn.model === mesh) &&
  (!key || turn.keyName === key);

export function createFilters(onChange) {
  const form = byId("filters");
  const controls = form.elements;
  let filters = Object.fromEntries(new URLSearchParams(location.search));
  for (const name of ["flagged", "degraded"]) {
    controls[name].checked = Boolean(filters[name]);
    if (filters[name]) filters[name] = "true";
  }

  function offer(name, names, allLabel) {
    // One that the address names may have left the config, and still have turns in the journal.
    const offered = [...new Set([...names, filters[name]].filter(Boolean))];
    setOptions(controls[name], offered, allLabel);
    controls[name].value = filters[name] ?? "";
    return offered.length;
  }

  form.addEventListener("change", () => {
    filters = Object.fromEntries([...new FormData(form)].filter(([, value]) => value));
    const address = Object.assign(new URL(location), { search: new URLSearchParams(filters), hash: "" });
    history.replaceState(null, "", address);
    onChange();
  });

  return {
    current: () => filters,
    areSet: () => Object.keys(queryOf(filters)).length > 0,
    offer(meshes, keyNames) {
      offer("mesh", meshes, "All meshes");
      controls.key.hidden = !offer("key", keyNames, "All keys");
    },
  };
}
